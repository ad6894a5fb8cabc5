"""The features of the combined model: first of the readings alone, then of the scene for ambiguous lists."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from wordsight.encoders.arrays import Floats, unit
from wordsight.rerank.methods import language as languages
from wordsight.rerank.methods import phrases
from wordsight.rerank.methods.context import Case
from wordsight.rerank.methods.counts import SceneCounts
from wordsight.rerank.methods.listwise import Array
from wordsight.rerank.methods.phrases import Change
from wordsight.rerank.methods.readings import Lexicon, Readings
from wordsight.rerank.methods.text import key, letters, runs
from wordsight.rerank.schemas import Signal

_OF_CHANGES: dict[str, Signal] = {
    **dict.fromkeys(("stays_number", "spacing", "word_count"), "language"),
    "listed": "lexicon",
}
_OTHER_FEATURES = len(_OF_CHANGES)
WORD_FEATURES: dict[str, Signal] = {**dict.fromkeys(languages.FEATURES, "language"), **_OF_CHANGES}
READING_FEATURES: dict[str, Signal] = {
    **dict.fromkeys(("score", "rank", "first"), "recogniser"),
    **WORD_FEATURES,
    "agreement": "agreement",
    **dict.fromkeys(("scene_count", "in_scenes"), "scenes"),
}
SCENE_FEATURES: dict[str, Signal] = {
    "related": "context",
    "photo": "photo",
    "association": "scenes",
    "network": "relatedness",
}

_SURE = 0.95
_CONTENDING = math.log(0.05)
_MAX_CONTENDERS = 4
_AGREEING = 10


def is_certain(readings: Readings, lexicon: Lexicon) -> bool:
    """The recogniser is sure of the letters, and the lexicon does not say otherwise."""
    best = letters(readings.texts[0])
    same = [letters(text) == best for text in readings.texts]
    if all(same):
        return True
    if lexicon and readings.texts[0] not in lexicon and any(text in lexicon for text in readings.texts):
        return False
    return not readings.ranks_only and float(np.exp(readings.log_scores[same]).sum()) >= _SURE - 1e-9


def reading_features(
    cases: Sequence[Case], lexicon: Lexicon, counts: SceneCounts | None, *, word_by_word: bool
) -> list[Array]:
    """For each list, [k, len(READING_FEATURES)]. See `Combined.word_by_word`."""
    split = [[text.split() or [""] for text in _representatives(case.readings)] for case in cases]
    changed = [[list(phrases.changes(texts[0], text)) if word_by_word else [] for text in texts] for texts in split]
    wanted: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for case, texts, changes in zip(cases, split, changed, strict=True):
        parts = [(c.old, c.new) for found in changes for c in found] if word_by_word else texts
        wanted[case.lang] |= {text: bool(lexicon) and _is_listed(text, lexicon) for part in parts for text in part}
    described = {lang: languages.language(lang).describe(listed) for lang, listed in wanted.items()}

    features: list[Array] = []
    for case, texts, changes in zip(cases, split, changed, strict=True):
        readings, keys = case.readings, keys_of(case.readings)
        recogniser = np.zeros((len(texts), 3))
        recogniser[:, int(readings.ranks_only)] = readings.log_scores
        recogniser[0, 2] = readings.ranks_only
        if word_by_word:
            of_words = _summed_changes(case, changes, described[case.lang], lexicon)
        else:
            of_words = _mean_of_words(texts, described[case.lang], lexicon)
        seen = np.array([counts.words[text] if counts else 0 for text in keys])
        features.append(np.column_stack([recogniser, of_words, _agreement(keys), np.log1p(seen), seen > 0]))
    return features


def _summed_changes(case: Case, changes: list[list[Change]], described: Mapping[str, Array], lexicon: Lexicon) -> Array:
    """[k, len(WORD_FEATURES)]: for each reading, the features of its new words less those of the old."""
    language, rival_mass = languages.language(case.lang), defaultdict[int, float](float)
    for found, probability in zip(changes, np.exp(case.readings.log_scores), strict=True):
        for position in (position for change in found for position in change.positions):
            rival_mass[position] += probability
    features = np.zeros((len(changes), len(WORD_FEATURES)))
    for row, found in zip(features, changes, strict=True):
        for change in found:
            old, new = change.old, change.new
            listed = _is_listed(new, lexicon) - _is_listed(old, lexicon)
            is_sure = max(rival_mass[position] for position in change.positions) <= 1 - _SURE
            if is_sure and " " in case.readings.texts[0] and listed <= 0 and not case.readings.ranks_only:
                # As in `is_certain`, a word that the recogniser is sure of stands, whatever happens beside it.
                continue
            if change.only_moves_spaces:
                row[-_OTHER_FEATURES:] += 0, 1.5 * listed or language.spacing_gain(old, new), 0, listed
            elif change.shortens_number:
                row[-1] += listed
            else:
                row[:-_OTHER_FEATURES] += described[new] - described[old]
                row[-_OTHER_FEATURES:] += -(_is_number(old) > _is_number(new)), 0, change.changes_word_count, listed
    return features


def _mean_of_words(texts: list[list[str]], described: Mapping[str, Array], lexicon: Lexicon) -> Array:
    """[k, len(WORD_FEATURES)]: the mean over each reading's words by length, times the first reading's word count."""
    rows = []
    for words in texts:
        mean = np.average([described[word] for word in words], 0, [len(word) or 1 for word in words])
        stays_number = _is_number(" ".join(words)) and _is_number(" ".join(texts[0]))
        rows.append([*mean * len(texts[0]), stays_number, 0, 0, all(word in lexicon for word in words)])
    return np.array(rows)


def _is_listed(text: str, lexicon: Lexicon) -> bool:
    return all(word in lexicon for word in text.split(" "))


def _is_number(text: str) -> bool:
    return "".join(runs(text)).isdecimal()


def _representatives(readings: Readings) -> list[str]:
    """For each reading, the list's first one with the same letters. Readings that share one get the same features."""
    firsts: dict[str, str] = {}
    return [text and firsts.setdefault(letters(text), text) for text in readings.texts]


def keys_of(readings: Readings) -> list[str]:
    return [key(text) for text in _representatives(readings)]


def _agreement(keys: Sequence[str]) -> list[float]:
    """The shares of letter pairs that each reading has in common with the other leading readings, summed."""
    pairs = [set(zip(f" {text}", f"{text} ", strict=True)) for text in keys]
    leading = pairs[:_AGREEING]
    return [
        sum(len(these & other) / len(these | other) for at, other in enumerate(leading) if at != index)
        for index, these in enumerate(pairs)
    ]


def contenders(readings: Readings, log_scores: Array) -> list[str]:
    """The keys of the readings that the scene could still make the best, best first."""
    order = np.argsort(-log_scores, kind="stable")
    keys = keys_of(readings)
    near = (keys[index] for index in order if log_scores[index] - log_scores[order[0]] >= _CONTENDING)
    return [text for text in dict.fromkeys(near) if text][:_MAX_CONTENDERS]


def relatedness(words: Floats, terms: Floats, confidences: Array, mean_word: Floats) -> Array:
    """[k, d], [c, d], [c], [d] -> [k]: the cosine to the nearest term, after subtracting the mean word.

    Unlike belief revision, a surer label counts for more.
    """
    return np.asarray((unit(words - mean_word) @ unit(terms - mean_word).T * np.sqrt(confidences)).max(axis=1))


def affinity(words: Floats, photo: Floats, mean_photo: Floats) -> Array:
    """[k, d], [d], [d] -> [k]: how much better each word suits this photo than the mean one, as cosines x100."""
    return np.asarray(100 * words @ (photo - mean_photo), np.float64)


def centred(readings: Readings, keys: Sequence[str], values: Array | Sequence[float]) -> Array:
    """[k]: each contender's value less their mean, and 0 for the other readings."""
    value_of = dict(zip(keys, np.asarray(values) - np.mean(values), strict=True))
    return np.array([value_of.get(text, 0.0) for text in keys_of(readings)])
