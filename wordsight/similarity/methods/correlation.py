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
    from scipy.stats import bootstrap

    size, measures = len(gold), {"pearson": pearson, "spearman": spearman}

    def measured(drawn: Array, axis: int) -> Array:
        counts = np.apply_along_axis(np.bincount, axis, drawn, minlength=size)
        return np.stack([measure(scores, gold, counts) for measure in measures.values()])

    low, high = bootstrap(
        [np.arange(size)],
        measured,
        # Past 20,000 pairs the intervals are so narrow that fewer resamples place them well enough.
        n_resamples=min(_RESAMPLES, max(100, _RESAMPLES * 20_000 // size)),
        batch=max(1, _CELLS_AT_ONCE // size),
        method="percentile",
        rng=seed,
    ).confidence_interval
    rows = (100 * np.stack([measured(np.arange(size), 0), low, high], axis=1)).round(2).tolist()
    return {name: Correlation(*row) for name, row in zip(measures, rows, strict=True)}
