"""Agreement with gold scores, with bootstrap intervals."""

from typing import NamedTuple

import numpy as np

from wordsight.encoders.arrays import Array

_RESAMPLES = 1000
_CELLS_AT_ONCE = 2_000_000


class Correlation(NamedTuple):
    """Times 100, with a 95% interval."""

    value: float
    low: float
    high: float


def pearson(first: Array, second: Array, counts: Array | None = None) -> Array:
    """Over the last axis, each pair taken `counts` times. It is 0 where one side does not vary."""
    counts = np.ones(first.shape) if counts is None else counts
    shares = counts / counts.sum(axis=-1, keepdims=True)
    x, y = (side - (shares * side).sum(axis=-1, keepdims=True) for side in (first, second))
    spread = np.sqrt((shares * x * x).sum(axis=-1) * (shares * y * y).sum(axis=-1))
    return np.asarray((shares * x * y).sum(axis=-1) / np.maximum(spread, 1e-12))


def spearman(first: Array, second: Array, counts: Array | None = None) -> Array:
    """`first` and `second` are [n]. Tied values share their mean rank."""
    counts = np.ones(first.shape) if counts is None else counts
    return pearson(_ranks(first, counts), _ranks(second, counts), counts)


def _ranks(values: Array, counts: Array) -> Array:
    """One sort serves every resample: a value's rank is the count of those below it, plus half its own."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(counts[..., np.argsort(group)], np.cumsum(sizes) - sizes, axis=-1)
    return np.asarray((np.cumsum(tied, axis=-1) - tied / 2)[..., group])


def correlations(scores: Array, gold: Array, seed: int = 0) -> dict[str, Correlation]:
    """Pearson and Spearman, with percentile intervals from resampling the pairs."""
    random, size = np.random.default_rng(seed), len(gold)
    # Past 20,000 pairs the intervals are so narrow that fewer resamples place them well enough.
    resamples = min(_RESAMPLES, max(100, _RESAMPLES * 20_000 // size))
    measures = {"pearson": pearson, "spearman": spearman}
    drawn: dict[str, list[float]] = {name: [] for name in measures}
    step = max(1, _CELLS_AT_ONCE // size)
    for start in range(0, resamples, step):
        draws = (random.integers(size, size=size) for _ in range(min(step, resamples - start)))
        counts = np.array([np.bincount(draw, minlength=size) for draw in draws])
        for name, measure in measures.items():
            drawn[name] += measure(scores, gold, counts).tolist()
    return {
        name: Correlation(
            *(100 * np.array([measure(scores, gold), *np.percentile(drawn[name], [2.5, 97.5])])).round(2).tolist()
        )
        for name, measure in measures.items()
    }
