"""The paper's metrics, and whether a gain is more than chance."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordsight.rerank.methods.text import fold

Ranks = NDArray[np.int64]
"""For each word, the rank of its truth from 1, or 0 where the list lacks it."""

_RESAMPLES = 2000


def rank_of(truth: str, texts: Sequence[str]) -> int:
    """Case folded."""
    wanted = fold(truth)
    return next((rank for rank, text in enumerate(texts, 1) if fold(text) == wanted), 0)


def _percent(values: NDArray[Any]) -> float | None:
    return round(100 * float(np.mean(values)), 2) if len(values) else None


def summary(ranks: Ranks, before: Ranks, in_dictionary: NDArray[np.bool_] | None = None) -> dict[str, float | None]:
    """Top-1 % over all words, over a dictionary's, and over those whose list holds the truth; MRR x100."""
    right, was_right = ranks == 1, before == 1
    return {
        "full": _percent(right),
        "dict": None if in_dictionary is None else _percent(right[in_dictionary]),
        "list": _percent(right[ranks > 0]),
        "mrr": _percent((ranks > 0) / np.maximum(ranks, 1)),
        "gain": _percent(right.astype(int) - was_right),
        "fixed": int((right & ~was_right).sum()),
        "broken": int((~right & was_right).sum()),
    }


def gain_interval(ranks: Ranks, before: Ranks, images: Sequence[Hashable], seed: int = 0) -> tuple[float, float]:
    """A 95% paired bootstrap interval of the top-1 gain in points. Whole images are resampled."""
    numbers: dict[Hashable, int] = {}
    owner = np.array([numbers.setdefault(image, len(numbers)) for image in images])
    totals = np.stack([np.bincount(owner, (ranks == 1).astype(int) - (before == 1)), np.bincount(owner)], axis=1)
    # Images with the same gain and size are alike, so drawing counts of each kind is the same and far cheaper.
    kinds, counts = np.unique(totals, axis=0, return_counts=True)
    drawn = np.random.default_rng(seed).multinomial(len(totals), counts / len(totals), _RESAMPLES) @ kinds
    low, high = np.percentile(100 * drawn[:, 0] / drawn[:, 1], [2.5, 97.5])
    return round(float(low), 2), round(float(high), 2)


def calibration_error(confidences: NDArray[np.float64], right: NDArray[np.bool_]) -> float | None:
    """The mean gap in points between confidence and accuracy, over ten bins of confidence."""
    if not len(right):
        return None
    bins = np.minimum(confidences * 10, 9).astype(int)
    return round(100 * float(np.abs(np.bincount(bins, confidences - right)).sum()) / len(right), 2)


def shuffled_owners(images: Sequence[Hashable], seed: int = 0) -> list[int]:
    """For each word, the index of a word whose context it gets in a control: one of another image, if there is one."""
    firsts: dict[Hashable, int] = {}
    for index, image in enumerate(images):
        firsts.setdefault(image, index)
    distinct = list(firsts)
    ring = [distinct[index] for index in np.random.default_rng(seed).permutation(len(distinct))]
    donor = dict(zip(ring, ring[1:] + ring[:1], strict=True))
    return [firsts[donor[image]] for image in images]
