"""What speaks for and against a proposed word: the features of the vote."""

import math
from statistics import fmean

from wordsight.reading.methods.geometry import sides
from wordsight.reading.methods.guesses import letters_of
from wordsight.reading.methods.proposals import Proposal
from wordsight.rerank.methods.language import Language
from wordsight.rerank.methods.readings import Lexicon
from wordsight.rerank.methods.text import runs

_COMMON_ZIPF = 5.0


def _logit(probability: float) -> float:
    probability = min(max(probability, 0.001), 0.999)
    return math.log(probability / (1 - probability))


def _support(proposal: Proposal) -> float:
    """The mean of its probability over the views of its place."""
    return sum(guess.probability for guess in proposal.guesses) / len(proposal.views)


def _zipf(text: str, language: Language, lexicon: Lexicon) -> float:
    if text in lexicon:
        return _COMMON_ZIPF
    return min(min(map(language.zipf, runs(text)), default=0.0), _COMMON_ZIPF)


def evidence(proposal: Proposal, language: Language, lexicon: Lexicon) -> dict[str, float]:
    best, guesses = proposal.best, proposal.guesses
    word, zipf = best.letters, _zipf(best.text, language, lexicon)
    length, height = sides(best.corners)
    firsts = [guess for guess in guesses if guess.rank == 0]
    longer = [rival for rival in proposal.rivals if word in rival.best.letters and word != rival.best.letters]
    shorter = [rival for rival in proposal.rivals if rival.best.letters in word and word != rival.best.letters]
    rival = max(proposal.rivals, key=_support, default=None)
    line = best.sighting.line
    others = [c for span in line.spans if span is not best.sighting.span for c in span.confidences]
    return {
        "support": _support(proposal),
        "support_logit": _logit(_support(proposal)),
        "probability": _logit(max(guess.probability for guess in guesses)),
        "agreeing": math.log1p(len(firsts)),
        "disagreeing": math.log1p(len(proposal.views) - len(firsts)),
        "one_view": len(proposal.views) == 1,
        "zooms": len({guess.sighting.line.zoom for guess in guesses}),
        "same_spelling": fmean(guess.text == best.text for guess in guesses),
        "mean_confidence": _logit(fmean(fmean(guess.confidences) for guess in guesses)),
        "best_confidence": _logit(max(fmean(guess.confidences) for guess in guesses)),
        "least_confidence": _logit(max(min(guess.confidences) for guess in guesses)),
        "end_confidence": _logit(max(min(guess.confidences[0], guess.confidences[-1]) for guess in guesses)),
        "changed": fmean(letters_of(guess.recognised) != word for guess in guesses),
        "cut": max(guess.sighting.span.space for guess in guesses) < 1,
        "space": math.log(max(guess.sighting.span.space for guess in guesses)),
        "cut_zipf": zipf * (max(guess.sighting.span.space for guess in guesses) < 1),
        "region": max(guess.sighting.line.region_score for guess in guesses),
        "neighbours": _logit(fmean(others)) if others else 0,
        "alone": not others,
        "zipf": zipf,
        "known": zipf > 0,
        "long_zipf": zipf * min(len(word), 8) / 8,
        "length": math.log(len(word)),
        "short": len(word) < 3,
        "has_digit": any(map(str.isdecimal, word)),
        "no_letters": not any(map(str.isalpha, word)),
        "inner_mark": len(runs(best.text)) > 1,
        "rival_support": _support(rival) if rival else 0,
        "rival_zipf": _support(rival) * (_zipf(rival.best.text, language, lexicon) - zipf) if rival else 0,
        "longer": max(map(_support, longer), default=0),
        "longer_zipf": max((_support(r) * _zipf(r.best.text, language, lexicon) for r in longer), default=0),
        "shorter": max(map(_support, shorter), default=0),
        "shorter_zipf": max((_support(r) * _zipf(r.best.text, language, lexicon) for r in shorter), default=0),
        "letter_width": math.log(max(length, 1) / max(height, 1) / len(word)),
        "height": math.log(min(max(height, 4), 40)),
        "tilt": 1 - (best.corners[1, 0] - best.corners[0, 0]) / max(length, 1),
    }
