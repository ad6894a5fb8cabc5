"""The translation matrix that carries one language's word vectors into another's space."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np

from wordsight.encoders.arrays import Array, Floats
from wordsight.similarity.vectors import cosines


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
    best: Array = np.empty((len(queries), 0), np.float32)
    words = np.empty((len(queries), 0), dtype=object)
    for block, vectors in vocabulary:
        best = np.hstack([best, cosines(queries, vectors)])
        words = np.hstack([words, np.broadcast_to(np.array(block, dtype=object), (len(queries), len(block)))])
        kept = np.argpartition(-best, min(k, best.shape[1]) - 1, axis=1)[:, :k]
        best, words = np.take_along_axis(best, kept, axis=1), np.take_along_axis(words, kept, axis=1)
    return list(np.take_along_axis(words, np.argsort(-best, axis=1), axis=1).tolist())


def precision_at(k: int, found: Sequence[Sequence[str]], translations: Sequence[Collection[str]]) -> float:
    """The share of words with any right translation among their first k."""
    return float(
        np.mean([any(word in right for word in words[:k]) for words, right in zip(found, translations, strict=True)])
    )
