"""The listwise model that combines signals. `default` is one, and `train reranker` makes others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from wordsight.encoders.arrays import Floats
from wordsight.rerank.methods import signals
from wordsight.rerank.methods.context import Case, Sight, caption_words, labels, tokens
from wordsight.rerank.methods.counts import SceneCounts
from wordsight.rerank.methods.language import language
from wordsight.rerank.methods.listwise import Array
from wordsight.rerank.methods.readings import Lexicon
from wordsight.rerank.methods.signals import READING_FEATURES, SCENE_FEATURES
from wordsight.rerank.schemas import Context, Signal

Shares = dict[Signal, Array]
"""A list's log scores [k] by signal. Their sum, through a softmax, is the result."""
Network = Callable[[Sequence[tuple[Context, Sequence[str]]]], list[Array]]
"""For each context and its words, the logits of their relatedness."""

# Their mean vector stands for a word in general.
_PLAIN_WORDS = (
    "about action almost answer area begin better bring case certain change close common course early effect enough "
    "event fact final follow form general group hand hold idea issue keep large later level line matter mean member "
    "month name number offer order part place point present rather reason result seem side small stand term turn"
)
_REAL_WORD_ZIPF = 2.0
_LEADING = 20


class Senses(Protocol):
    """The costly parts, which are asked only about lists in doubt."""

    def sights(self, images: Sequence[str]) -> dict[str, Sight]: ...
    def word_vectors(self, texts: Sequence[str]) -> dict[str, Floats]: ...
    def photo_word_vectors(self, words: Sequence[str]) -> dict[str, Floats]: ...


@dataclass(frozen=True)
class Combined:
    coefficients: dict[str, float]
    """By feature. A feature that is absent is not computed, where that would cost anything."""
    mean_photo: Floats | None = None
    counts: SceneCounts | None = None
    network: Network | None = None

    def weights(self, features: dict[str, Signal]) -> Array:
        return np.array([self.coefficients.get(name, 0.0) for name in features])


@dataclass
class Doubt:
    """A list that its readings alone do not settle."""

    case: Case
    keys: list[str]
    """Its leading readings, for the signals that cost little."""
    words: list[str]
    """The contenders that are real words, if there are several: a misspelling has no meaning to relate."""
    context: Context = field(default_factory=Context)
    photo: Floats | None = None


def score(model: Combined, cases: Sequence[Case], lexicon: Lexicon, senses: Senses) -> list[Shares]:
    results: list[Shares] = [{"recogniser": case.readings.log_scores} for case in cases]
    unsettled = [index for index, case in enumerate(cases) if not signals.is_settled(case.readings, lexicon)]
    chosen = [cases[index] for index in unsettled]
    weights = model.weights(READING_FEATURES)
    first = [features * weights for features in signals.reading_features(chosen, lexicon, model.counts)]
    in_doubt = doubts(model, chosen, [terms.sum(axis=1) for terms in first], lexicon, senses)
    second = scene_features(model, in_doubt, senses)
    for at, index in enumerate(unsettled):
        results[index] = _shares(READING_FEATURES, first[at], {})
        if at in second:
            _shares(SCENE_FEATURES, second[at] * model.weights(SCENE_FEATURES), results[index])
    return results


def _shares(features: dict[str, Signal], terms: Array, shares: Shares) -> Shares:
    names = list(features.values())
    for column in np.flatnonzero(terms.any(axis=0) | (np.array(names) == "recogniser")):
        shares[names[column]] = shares.get(names[column], 0) + terms[:, column]
    return shares


def doubts(
    model: Combined, cases: Sequence[Case], log_scores: Sequence[Array], lexicon: Lexicon, senses: Senses
) -> dict[int, Doubt]:
    """By index, the lists that the scene could still change, each with its scene."""
    found = {}
    for index, (case, scores) in enumerate(zip(cases, log_scores, strict=True)):
        if not (case.context or case.image) or model.coefficients.keys().isdisjoint(SCENE_FEATURES):
            continue
        keys, known = signals.contenders(case.readings, scores), language(case.lang)
        words = [own for own in keys if own in lexicon or all(_is_word(known.zipf(run), run) for run in own.split())]
        if len(keys if model.counts or model.network else words) > 1:
            found[index] = Doubt(
                case, list(dict.fromkeys(signals.keys_of(case.readings)[:_LEADING])), words if len(words) > 1 else []
            )
    sights = senses.sights(list({doubt.case.image: 0 for doubt in found.values() if doubt.case.image}))
    for doubt in found.values():
        sight = sights.get(doubt.case.image or "", Sight(Context()))
        doubt.context, doubt.photo = doubt.case.context or sight.context, sight.vector
    return found


def _is_word(zipf: float, run: str) -> bool:
    return zipf >= _REAL_WORD_ZIPF and (len(run) > 2 or not run.isascii()) and not run.isdecimal()


def scene_features(model: Combined, in_doubt: dict[int, Doubt], senses: Senses) -> dict[int, Array]:
    """For each list in doubt, [k, len(SCENE_FEATURES)]."""
    features = {at: np.zeros((len(doubt.case.readings.texts), len(SCENE_FEATURES))) for at, doubt in in_doubt.items()}

    def put(name: str, at: int, keys: list[str], values: Array | list[float]) -> None:
        features[at][:, list(SCENE_FEATURES).index(name)] = signals.spread(in_doubt[at].case.readings, keys, values)

    terms = {at: found for at, doubt in in_doubt.items() if doubt.words and (found := _terms(doubt))}
    if terms:
        wanted = [text for at, own in terms.items() for text in (*in_doubt[at].words, *own)]
        vectors = senses.word_vectors([*_PLAIN_WORDS.split(), *wanted])
        plain = np.mean([vectors[word] for word in _PLAIN_WORDS.split()], axis=0)
        for at, own in terms.items():
            words, against = (np.array([vectors[text] for text in texts]) for texts in (in_doubt[at].words, own))
            put(
                "related", at, in_doubt[at].words, signals.relatedness(words, against, np.array([*own.values()]), plain)
            )

    photos = {at: doubt.photo for at, doubt in in_doubt.items() if doubt.words and doubt.photo is not None}
    if photos and model.mean_photo is not None:
        vectors = senses.photo_word_vectors([word for at in photos for word in in_doubt[at].words])
        for at, photo in photos.items():
            words = np.array([vectors[word] for word in in_doubt[at].words])
            put("photo", at, in_doubt[at].words, signals.affinity(words, photo, model.mean_photo))

    if model.counts:
        for at, doubt in in_doubt.items():
            around = sorted({token for source in tokens(doubt.context) for token in source} & model.counts.terms.keys())
            put("association", at, doubt.keys, [model.counts.association(own, around) for own in doubt.keys])
    if model.network and in_doubt:
        asked = [(doubt.context, doubt.keys) for doubt in in_doubt.values()]
        for (at, doubt), logits in zip(in_doubt.items(), model.network(asked), strict=True):
            put("network", at, doubt.keys, logits)
    return features


def _terms(doubt: Doubt) -> dict[str, float]:
    return labels(doubt.context, unscored=1.0) | dict.fromkeys(caption_words(doubt.context, doubt.case.lang), 1.0)
