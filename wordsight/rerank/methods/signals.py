"""The features of the combined model: first of the readings alone, then of the scene for ambiguous lists."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from wordsight.encoders.arrays import Floats, unit
from wordsight.rerank.methods import language as languages
from wordsight.rerank.methods.context import Case
from wordsight.rerank.methods.counts import SceneCounts
from wordsight.rerank.methods.listwise import Array
from wordsight.rerank.methods.readings import Lexicon, Readings
from wordsight.rerank.methods.text import key, letters
from wordsight.rerank.schemas import Signal

READING_FEATURES: dict[str, Signal] = {
    **dict.fromkeys(("score", "rank", "first"), "recogniser"),
    **dict.fromkeys((*languages.FEATURES, "stays_number"), "language"),
    "listed": "lexicon",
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


def reading_features(cases: Sequence[Case], lexicon: Lexicon, counts: SceneCounts | None) -> list[Array]:
    """For each list, [k, len(READING_FEATURES)]."""
    split = [[_tokens(text, lexicon) for text in _representatives(case.readings)] for case in cases]
    wanted: defaultdict[str, set[tuple[str, bool]]] = defaultdict(set)
    for case, texts in zip(cases, split, strict=True):
        wanted[case.lang].update(token for text in texts for token in text)
    described = {lang: languages.language(lang).describe(tokens) for lang, tokens in wanted.items()}

    features: list[Array] = []
    for case, texts in zip(cases, split, strict=True):
        readings, of = case.readings, described[case.lang]
        recogniser = np.zeros((len(texts), 3))
        recogniser[:, int(readings.ranks_only)] = readings.log_scores
        recogniser[0, 2] = readings.ranks_only
        # A mean over a phrase's words, so that cutting a word in two does not count its frequency twice.
        spelling = [
            of[text[0]] if len(text) == 1 else np.average([of[t] for t in text], 0, [len(t[0]) for t in text])
            for text in texts
        ]
        keys = keys_of(readings)
        seen = np.array([counts.words[text] if counts else 0 for text in keys])
        listed = [all(listed for _, listed in text) for text in texts]
        numbers = np.array([text.replace(" ", "").isdecimal() for text in keys])
        others = np.array([numbers & numbers[0], listed, _agreement(keys), np.log1p(seen), seen > 0], float).T
        features.append(np.hstack([recogniser, np.array(spelling) * len(texts[0]), others]))
    return features


def _representatives(readings: Readings) -> list[str]:
    """For each reading, the list's first one with the same letters. Readings that share one get the same features."""
    firsts: dict[str, str] = {}
    return [text and firsts.setdefault(letters(text), text) for text in readings.texts]


def keys_of(readings: Readings) -> list[str]:
    return [key(text) for text in _representatives(readings)]


def _tokens(text: str, lexicon: Lexicon) -> list[tuple[str, bool]]:
    return [(token, bool(lexicon) and token in lexicon) for token in text.split() or [""]]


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
