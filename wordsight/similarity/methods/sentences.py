"""The paper's two ways from word similarities to a sentence similarity (section 4)."""

import numpy as np
from numpy.typing import NDArray

from wordsight.encoders.arrays import Array
from wordsight.errors import TooLarge

MAX_WORDS = 4000


def check_length(words: int) -> None:
    """Comparing every word with every word takes quadratic memory, and aligning them cubic time."""
    if words > MAX_WORDS:
        raise TooLarge(
            f"A text has {words:,} words, and at most {MAX_WORDS:,} can be aligned. "
            "Score it with `default` or `accurate`, without `explain`."
        )


def align(similarities: Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """[n, m] -> the rows and columns of the one-to-one pairing with the greatest sum (the Hungarian method)."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(similarities, maximize=True)
    return rows, columns


def optimal_alignment(parts: Array) -> Array:
    """The aligned sum divided by each sentence's length, the two averaged.

    `parts` is [p, n, m] and sums to the word similarities. The result is [p] and sums to the score.
    """
    _, first, second = parts.shape
    rows, columns = align(parts.sum(axis=0))
    return np.asarray(parts[:, rows, columns].sum(axis=1) * (1 / first + 1 / second) / 2)


def aggregation(parts: Array, first: Array, second: Array) -> Array:
    """The cosine of the sentences' mean vectors, from the words' dot products across and within them.

    mean(a) . mean(b) is the mean of all a_i . b_j. Written so, it also holds where some pairs of words are
    compared by their pictures and others by their text. `parts` is as above; `first` is [n, n], `second` [m, m].
    """
    return np.asarray(parts.mean(axis=(1, 2)) / np.sqrt(max(first.mean() * second.mean(), 1e-12)))
