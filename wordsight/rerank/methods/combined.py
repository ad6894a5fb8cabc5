"""The listwise model that combines signals. `default` is one, and `train reranker` makes others."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wordsight.encoders.arrays import Floats
from wordsight.rerank.methods import signals
from wordsight.rerank.methods.context import Case, ImageContext, caption_words, labels, tokens
from wordsight.rerank.methods.counts import SceneCounts
from wordsight.rerank.methods.language import language
from wordsight.rerank.methods.listwise import Array
from wordsight.rerank.methods.readings import Lexicon
from wordsight.rerank.methods.scoring import ContextProvider, RelatednessLogits, SignalScores
from wordsight.rerank.methods.signals import READING_FEATURES, SCENE_FEATURES
from wordsight.rerank.schemas import Context, Signal

# Words of no particular topic. Their mean vector is what all words share.
_PLAIN_WORDS = (
    "about action almost answer area begin better bring case certain change close common course early effect enough "
    "event fact final follow form general group hand hold idea issue keep large later level line matter mean member "
    "month name number offer order part place point present rather reason result seem side small stand term turn"
)
_REAL_WORD_ZIPF = 2.0
_LEADING = 20


@dataclass(frozen=True)
class Combined:
    coefficients: dict[str, float]
    """By feature. A feature that is absent is not computed, where that would cost anything."""
    mean_photo: Floats | None = None
    siglip_revision: str | None = None
    """Of the model that `mean_photo` came from. With any other, the `photo` signal is off."""
    counts: SceneCounts | None = None
    relatedness: RelatednessLogits | None = None

    @property
    def word_by_word(self) -> bool:
        """Whether lines are compared where they differ. Models trained by 0.1.0 take a mean over all the words."""
        return "spacing" in self.coefficients

    def reading_features(self, cases: Sequence[Case], lexicon: Lexicon) -> list[Array]:
        options = {"word_by_word": self.word_by_word, "with_agreement": "agreement" in self.coefficients}
        return signals.reading_features(cases, lexicon, self.counts, **options)

    def weights(self, features: dict[str, Signal]) -> Array:
        return np.array([self.coefficients.get(name, 0.0) for name in features])

    def without_scene(self) -> "Combined":
        return replace(self, coefficients={k: v for k, v in self.coefficients.items() if k not in SCENE_FEATURES})

    def score(self, cases: Sequence[Case], lexicon: Lexicon, provider: ContextProvider) -> list[SignalScores]:
        results: list[SignalScores] = [{"recogniser": case.readings.log_scores} for case in cases]
        indices = [index for index, case in enumerate(cases) if not signals.is_certain(case.readings, lexicon)]
        uncertain = [cases[index] for index in indices]
        weights = self.weights(READING_FEATURES)
        reading_terms = [features * weights for features in self.reading_features(uncertain, lexicon)]
        ambiguous = ambiguous_lists(self, uncertain, [terms.sum(axis=1) for terms in reading_terms], lexicon, provider)
        scene = scene_features(self, ambiguous, provider)
        for at, index in enumerate(indices):
            results[index] = _by_signal(READING_FEATURES, reading_terms[at], {})
            if at in scene:
                _by_signal(SCENE_FEATURES, scene[at] * self.weights(SCENE_FEATURES), results[index])
        return results


def _by_signal(features: dict[str, Signal], terms: Array, totals: SignalScores) -> SignalScores:
    """Add each column of `terms` [k, len(features)] to its signal's total."""
    names = list(features.values())
    for column in np.flatnonzero(terms.any(axis=0) | (np.array(names) == "recogniser")):
        totals[names[column]] = totals.get(names[column], 0) + terms[:, column]
    return totals


@dataclass
class AmbiguousList:
    """A list whose best reading the scene could still change."""

    case: Case
    keys: list[str]
    """Its leading readings, for the signals that cost little."""
    words: list[str]
    """The contenders that are real words, if there are several. A misspelling has no meaning to compare."""
    context: Context = field(default_factory=Context)
    photo: Floats | None = None


def ambiguous_lists(
    model: Combined, cases: Sequence[Case], log_scores: Sequence[Array], lexicon: Lexicon, provider: ContextProvider
) -> dict[int, AmbiguousList]:
    """By index in `cases`, each with its scene."""
    found = {}
    for index, (case, scores) in enumerate(zip(cases, log_scores, strict=True)):
        if not (case.context or case.image) or model.coefficients.keys().isdisjoint(SCENE_FEATURES):
            continue
        keys, known = signals.contenders(case.readings, scores), language(case.lang)
        words = [key for key in keys if key in lexicon or all(_is_word(known.zipf(run), run) for run in key.split())]
        if model.word_by_word and len({word.replace(" ", "") for word in words}) == 1:
            words = []  # A scene says nothing about spaces.
        if len(keys if model.counts or model.relatedness else words) > 1:
            leading = list(dict.fromkeys(signals.keys_of(case.readings)[:_LEADING]))
            found[index] = AmbiguousList(case, leading, words if len(words) > 1 else [])
    extracted = provider.image_contexts(list({entry.case.image: 0 for entry in found.values() if entry.case.image}))
    for entry in found.values():
        image = extracted.get(entry.case.image or "", ImageContext(Context()))
        entry.context, entry.photo = entry.case.context or image.context, image.vector
    return found


def _is_word(zipf: float, run: str) -> bool:
    return zipf >= _REAL_WORD_ZIPF and (len(run) > 2 or not run.isascii()) and not run.isdecimal()


def scene_features(model: Combined, lists: dict[int, AmbiguousList], provider: ContextProvider) -> dict[int, Array]:
    """For each list, [k, len(SCENE_FEATURES)]."""
    features = {at: np.zeros((len(entry.case.readings.texts), len(SCENE_FEATURES))) for at, entry in lists.items()}

    def put(name: str, at: int, keys: list[str], values: Array | list[float]) -> None:
        features[at][:, list(SCENE_FEATURES).index(name)] = signals.centred(lists[at].case.readings, keys, values)

    if terms_of := {at: terms for at, entry in lists.items() if entry.words and (terms := _terms(entry))}:
        wanted = [text for at, terms in terms_of.items() for text in (*lists[at].words, *terms)]
        vectors = provider.word_vectors([*_PLAIN_WORDS.split(), *wanted])
        mean_word = np.mean([vectors[word] for word in _PLAIN_WORDS.split()], axis=0)
        for at, terms in terms_of.items():
            words, against = (np.array([vectors[text] for text in texts]) for texts in (lists[at].words, terms))
            confidences = np.array([*terms.values()])
            put("related", at, lists[at].words, signals.relatedness(words, against, confidences, mean_word))

    photos = {at: entry.photo for at, entry in lists.items() if entry.words and entry.photo is not None}
    if photos and model.mean_photo is not None and model.siglip_revision == provider.siglip_revision:
        vectors = provider.photo_word_vectors([word for at in photos for word in lists[at].words])
        for at, photo in photos.items():
            words = np.array([vectors[word] for word in lists[at].words])
            put("photo", at, lists[at].words, signals.affinity(words, photo, model.mean_photo))

    if model.counts:
        for at, entry in lists.items():
            around = sorted({token for source in tokens(entry.context) for token in source} & model.counts.terms.keys())
            put("association", at, entry.keys, [model.counts.association(key, around) for key in entry.keys])
    if model.relatedness and lists:
        asked = [(entry.context, entry.keys) for entry in lists.values()]
        for (at, entry), logits in zip(lists.items(), model.relatedness(asked, provider.word_vectors), strict=True):
            put("network", at, entry.keys, logits)
    return features


def _terms(entry: AmbiguousList) -> dict[str, float]:
    return labels(entry.context, unscored=1.0) | dict.fromkeys(caption_words(entry.context, entry.case.lang), 1.0)
