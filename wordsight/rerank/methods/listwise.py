"""A linear model with a softmax over each list, and its fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_MAX_STEPS = 50


def log_softmax(scores: Array) -> Array:
    """Over the last axis."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


@dataclass(frozen=True)
class Example:
    """A list that holds its truth."""

    features: Array
    """[k, f]"""
    offsets: Array
    """[k]: the part of each log score that is not being fitted."""
    right: NDArray[np.bool_]
    """[k]"""
    weight: float = 1.0


class ExampleBatch:
    """Examples laid end to end, so that lists of any length are scored at once."""

    def __init__(self, examples: Sequence[Example]) -> None:
        sizes = [len(example.offsets) for example in examples]
        self._features = np.concatenate([example.features for example in examples])
        self._offsets = np.concatenate([example.offsets for example in examples])
        self._right = np.concatenate([example.right for example in examples])
        self._weights = np.array([example.weight for example in examples])
        self._starts = np.cumsum([0, *sizes[:-1]])
        self._owner = np.repeat(np.arange(len(sizes)), sizes)

    def _softmax(self, scores: Array) -> tuple[Array, Array]:
        """Each reading's probability within its list, and each list's log partition."""
        peaks = np.maximum.reduceat(scores, self._starts)
        masses = np.exp(scores - peaks[self._owner])
        totals = np.add.reduceat(masses, self._starts)
        return masses / totals[self._owner], peaks + np.log(totals)

    def loss(self, coefficients: Array) -> float:
        """The summed negative log probability of the right readings."""
        scores = self._features @ coefficients + self._offsets
        return float(
            self._weights @ (self._softmax(scores)[1] - self._softmax(np.where(self._right, scores, -np.inf))[1])
        )

    def derivatives(self, coefficients: Array) -> tuple[Array, Array]:
        """The loss's gradient [f] and Fisher information [f, f]."""
        scores = self._features @ coefficients + self._offsets
        predicted, wanted = self._softmax(scores)[0], self._softmax(np.where(self._right, scores, -np.inf))[0]
        weights = self._weights[self._owner]
        centred = self._features - np.add.reduceat(self._features * predicted[:, None], self._starts)[self._owner]
        return (weights * (predicted - wanted)) @ self._features, centred.T @ (centred * (weights * predicted)[:, None])


def fit(examples: Sequence[Example], prior: Array, strength: float) -> Array:
    """Minimise `loss + strength / 2 * |coefficients - prior|^2` by Newton's method with halved steps."""
    if not examples:
        return prior
    lists = ExampleBatch(examples)

    def objective(at: Array) -> float:
        return lists.loss(at) + strength / 2 * float((at - prior) @ (at - prior))

    coefficients = prior
    for _ in range(_MAX_STEPS):
        gradient, information = lists.derivatives(coefficients)
        step = np.linalg.solve(
            information + strength * np.eye(len(prior)), gradient + strength * (coefficients - prior)
        )
        before = objective(coefficients)
        while np.abs(step).max() > 1e-6 and objective(coefficients - step) > before:
            step /= 2
        coefficients = coefficients - step
        if np.abs(step).max() < 1e-4:
            break
    return coefficients
