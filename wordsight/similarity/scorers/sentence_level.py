"""Scoring with our own models: one forward pass for each encoder, then the blend of its signals."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from wordsight.encoders.arrays import Array
from wordsight.encoders.cache import once
from wordsight.encoders.runtime import network
from wordsight.encoders.text import Encoded, TextEncoder
from wordsight.settings import Settings
from wordsight.similarity.methods import explanation, signals
from wordsight.similarity.methods.head import Head, adapt
from wordsight.similarity.methods.recipes import EncoderView, Recipe
from wordsight.similarity.methods.signals import Scale, TextVectors
from wordsight.similarity.schemas import Explanation, Pair, ScoreOptions, Signal, SimilarityResult
from wordsight.store.store import Store
from wordsight.words.methods.cosine import cosines

Encodings = Mapping[str, Mapping[str, Encoded]]
"""By the encoder's revision, then by text."""

CHARACTERS_AT_ONCE = 150_000
"""Bounds the token vectors in memory, and is still enough to sort into batches of like length."""


def encoder_of(view: EncoderView, settings: Settings) -> TextEncoder:
    return TextEncoder(network("sentence", view.encoder, view.revision, settings))


def in_parts(pairs: Sequence[Pair], characters: int = CHARACTERS_AT_ONCE) -> Iterator[Sequence[Pair]]:
    start = size = 0
    for end, pair in enumerate(pairs, 1):
        size += sum(map(len, pair))
        if size >= characters or end == len(pairs):
            yield pairs[start:end]
            start, size = end, 0


def encode(view: EncoderView, texts: Sequence[str], settings: Settings) -> dict[str, Encoded]:
    """A text that the tokenizer erases is given one stand-in token, so that every text has a score."""
    distinct = list(dict.fromkeys(texts))
    encoded = dict(zip(distinct, encoder_of(view, settings).encode_tokens(distinct), strict=True))
    for text, (vector, tokens, _) in encoded.items():
        if not len(tokens):
            stand_in = np.resize(vector, (1, tokens.shape[1]))
            encoded[text] = Encoded(vector, stand_in, np.array([[0, len(text)]], np.int32))
    return encoded


class SignalSet:
    """The distances between texts, by each of some views."""

    def __init__(self, store: Store, views: Sequence[EncoderView], head: Head | None = None, *, visual: bool) -> None:
        self._store, self._head, self._visual = store, head, visual
        self.views = [view.model_copy(update={"scale": view.scale or self._scale(view)}) for view in views]

    def _vectors(self, view: EncoderView, encoded: Encoded) -> TextVectors:
        if view.adapted and self._head:
            return adapt(self._head, encoded.tokens)
        return signals.text_vectors(encoded.vector, encoded.tokens)

    def _scale(self, view: EncoderView) -> Scale:
        def measure() -> Scale:
            probes = encode(view, signals.PROBES, self._store.settings)
            return signals.measure_scale([self._vectors(view, probe) for probe in probes.values()])

        return measure() if view.adapted else once(("scale", view.revision), measure)

    def encode(self, pairs: Sequence[Pair]) -> Encodings:
        texts = [text for pair in pairs for text in pair]
        by_revision = {view.revision: view for view in self.views}
        return {at: encode(view, texts, self._store.settings) for at, view in by_revision.items()}

    def distances(
        self, pairs: Sequence[Pair], encodings: Encodings, langs: Sequence[str] | None = None
    ) -> dict[str, Array]:
        """Each signal's [len(pairs)] distances."""
        found: dict[str, Array] = {}
        for view in self.views:
            assert view.scale is not None
            read = {text: self._vectors(view, encodings[view.revision][text]) for pair in pairs for text in pair}
            rows = [(0, 0, 0) if a == b else signals.token_distances(read[a], read[b], view.scale) for a, b in pairs]
            found |= dict(
                zip((view.prefix + name for name in signals.TOKEN_SIGNALS), np.array(rows, float).T, strict=True)
            )
        if self._visual:
            from wordsight.similarity.scorers.visual_signal import visual_distances

            found["visual"] = visual_distances(self._store, pairs, langs, otherwise=found["cosine"])
        return found | {"numbers": np.array([signals.number_distance(*pair) for pair in pairs])}


def score(
    recipe: Recipe, head: Head | None, store: Store, options: ScoreOptions, pairs: Sequence[Pair]
) -> list[SimilarityResult]:
    measured = SignalSet(store, recipe.views, head, visual=recipe.uses_images)
    encodings = measured.encode(pairs)
    distances = measured.distances(pairs, encodings, options.langs)
    results = [SimilarityResult(score=value) for value in recipe.blend.scores(distances).round(6).tolist()]
    if options.explain:
        names, view = list(recipe.blend.weights), measured.views[0]
        for at, terms in enumerate(recipe.blend.terms(distances)):
            shares = explanation.shares(names, [distances[name][at] for name in names], terms)
            results[at].explanation = _explain(view, pairs[at], encodings[view.revision], shares)
    return results


def _explain(view: EncoderView, pair: Pair, encoded: Mapping[str, Encoded], shares: list[Signal]) -> Explanation:
    """Words are partners if their gap is well under the usual one between the words of unrelated texts."""
    assert view.scale is not None
    (first, ours), (second, theirs) = (explanation.word_vectors(text, *encoded[text][1:]) for text in pair)
    return explanation.explain(first, second, cosines(ours, theirs), shares, least=1 - 0.6 * view.scale.alignment**0.5)
