"""The features of the combined model: first of the readings alone, then of the scene for ambiguous lists."""

import math
from collections.abc import Sequence

import numpy as np

from wordsight.encoders.arrays import Floats, unit
from wordsight.rerank.methods import word_features
from wordsight.rerank.methods.context import Case
from wordsight.rerank.methods.counts import SceneCounts
from wordsight.rerank.methods.language import language
from wordsight.rerank.methods.listwise import Array
from wordsight.rerank.methods.readings import Lexicon, Readings
from wordsight.rerank.methods.text import key, letters
from wordsight.rerank.schemas import Signal

READING_FEATURES: dict[str, Signal] = {
    **dict.fromkeys(("score", "rank", "first"), "recogniser"),
    **{name: "lexicon" if name == "listed" else "language" for name in word_features.WORD_FEATURES},
    "agreement": "agreement",
    **dict.fromkeys(("scene_count", "in_scenes"), "scenes"),
}
SCENE_FEATURES: dict[str, Signal] = {
    "related": "context",
    "photo": "photo",
    "association": "scenes",
    "network": "relatedness",
}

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
    return not readings.ranks_only and float(np.exp(readings.log_scores[same]).sum()) >= word_features.SURE - 1e-9


def reading_features(
    cases: Sequence[Case], lexicon: Lexicon, counts: SceneCounts | None, *, word_by_word: bool, with_agreement: bool
) -> list[Array]:
    """For each list, [k, len(READING_FEATURES)]. See `Combined.word_by_word`."""
    describe = word_features.of_changes if word_by_word else word_features.of_means
    of_words: dict[int, Array] = {}
    for lang in {case.lang for case in cases}:
        lists = {at: case.readings for at, case in enumerate(cases) if case.lang == lang}
        split = [(r, [text.split() or [""] for text in _representatives(r)]) for r in lists.values()]
        of_words |= zip(lists, describe(split, language(lang), lexicon), strict=True)

    features: list[Array] = []
    for at, case in enumerate(cases):
        readings, keys = case.readings, keys_of(case.readings)
        recogniser = np.zeros((len(keys), 3))
        recogniser[:, int(readings.ranks_only)] = readings.log_scores
        recogniser[0, 2] = readings.ranks_only
        seen = np.array([counts.words[text] if counts else 0 for text in keys])
        agreement = _agreement(keys) if with_agreement else np.zeros(len(keys))
        features.append(np.column_stack([recogniser, of_words[at], agreement, np.log1p(seen), seen > 0]))
    return features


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
