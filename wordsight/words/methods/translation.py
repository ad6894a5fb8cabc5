"""The translation matrix that carries one language's word vectors into another's space."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from wordsight.encoders.arrays import Floats
from wordsight.words.methods.cosine import cosines


def least_squares(source: Floats, target: Floats) -> Floats:
    """[n, s], [n, t] -> the [s, t] matrix M with the least |source M - target|."""
    return np.linalg.lstsq(source, target, rcond=None)[0]


def orthogonal(source: Floats, target: Floats) -> Floats:
    """The same among matrices that keep angles (Procrustes)."""
    left, _, right = np.linalg.svd(source.T @ target, full_matrices=False)
    matrix: Floats = left @ right
    return matrix


METHODS: dict[str, Callable[[Floats, Floats], Floats]] = {"least-squares": least_squares, "orthogonal": orthogonal}


def nearest_words(queries: Floats, vocabulary: Iterable[tuple[Sequence[str], Floats]], k: int) -> list[list[str]]:
    """Each query's k nearest words, best first, from a vocabulary that streams by in blocks."""
    words: list[str] = []
    best, places = np.empty((len(queries), 0), np.float32), np.empty((len(queries), 0), int)
    for block, vectors in vocabulary:
        fresh = np.broadcast_to(np.arange(len(words), len(words) + len(block)), (len(queries), len(block)))
        words += block
        best, places = np.hstack([best, cosines(queries, vectors)]), np.hstack([places, fresh])
        kept = np.argpartition(-best, min(k, len(words)) - 1, axis=1)[:, :k]
        best, places = np.take_along_axis(best, kept, axis=1), np.take_along_axis(places, kept, axis=1)
    return [[words[at] for at in row] for row in np.take_along_axis(places, np.argsort(-best, axis=1), axis=1)]


def precision_at(k: int, found: Sequence[Sequence[str]], translations: Sequence[Collection[str]]) -> float:
    """The share of words with any right translation among their first k."""
    return float(
        np.mean([any(word in right for word in words[:k]) for words, right in zip(found, translations, strict=True)])
    )
