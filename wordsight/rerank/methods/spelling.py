"""A character n-gram model of how much a string looks like a word of a vocabulary."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_ORDER = 5
_DISCOUNT = 0.85
_HASH = np.uint64(0x9E3779B97F4A7C15)
_UNSEEN = 1e-4


def _grams(words: Sequence[str]) -> list[NDArray[np.uint64]]:
    """For n = 1..5, a hash of the n characters that end at each letter and at each word's end."""
    padding = "\x01" * (_ORDER - 1)
    text = "".join([f"{padding}{word}\x02" for word in words])
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32).astype(np.uint64)
    at = np.flatnonzero(codes != 1)
    history = np.zeros(len(at), np.uint64)
    grams = []
    for back in range(1, _ORDER + 1):
        # A gram is its history's hash with the character in the low 21 bits, so grams sort by history.
        grams.append(history << np.uint64(21) | codes[at])
        if back < _ORDER:
            history = (history + codes[at - back]) * _HASH >> np.uint64(21)
    return grams


def _look_up(
    keys: NDArray[np.uint64], values: NDArray[np.float64], wanted: NDArray[np.uint64], default: float
) -> NDArray[np.float64]:
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[at] == wanted, values[at], default)


class SpellingModel:
    """Interpolated absolute discounting over the words of a vocabulary, each counted once."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._tables = []
        for grams in _grams(vocabulary):
            keys, counts = np.unique(grams, return_counts=True)
            histories, starts, kinds = np.unique(keys >> np.uint64(21), return_index=True, return_counts=True)
            totals = np.add.reduceat(counts, starts)
            kept = (counts - _DISCOUNT) / np.repeat(totals, kinds)
            self._tables.append((keys, kept, histories, _DISCOUNT * kinds / totals))

    def word_likeness(self, words: Sequence[str]) -> NDArray[np.float64]:
        """[len(words)]: the log of how much likelier each word is than its pairs of letters alone make it.

        A recogniser has already learnt which letters are common, so only the longer patterns add information.
        """
        if not words:
            return np.zeros(0)
        by_order = [np.array(_UNSEEN)]
        for grams, (keys, kept, histories, passed) in zip(_grams(words), self._tables, strict=True):
            backoff = _look_up(histories, passed, grams >> np.uint64(21), 1.0)
            by_order.append(_look_up(keys, kept, grams, 0.0) + backoff * by_order[-1])
        starts = np.cumsum([0, *(len(word) + 1 for word in words[:-1])])
        return np.asarray(np.add.reduceat(np.log(by_order[-1] / by_order[2]), starts))
