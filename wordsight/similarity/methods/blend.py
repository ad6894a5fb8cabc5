"""From distances to a score: exp(-(distances . weights) ^ power).

It is 1 for identical texts, falls towards 0 without clipping, and never rises with a distance.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wordsight.encoders.arrays import Array

_LEAST_WEIGHT = 0.002


class Blend(NamedTuple):
    power: float
    weights: dict[str, float]

    def terms(self, distances: Mapping[str, Array]) -> Array:
        """Each signal's [n] distances -> [n, signals], weighted."""
        return np.stack([weight * distances[name] for name, weight in self.weights.items()], axis=1)

    def scores(self, distances: Mapping[str, Array]) -> Array:
        return np.asarray(np.exp(-(self.terms(distances).sum(axis=1) ** self.power)))


def fit(distances: Mapping[str, Array], gold: Sequence[float] | Array) -> Blend:
    """Least squares against gold scores in 0-1, with no negative weight. A signal that gets none is left out."""
    from scipy.optimize import least_squares

    table = np.stack(list(distances.values()), axis=1).astype(np.float64)
    start = np.array([1.5, *[1.5 / len(distances)] * len(distances)])

    bounds = [0.3, *[0] * len(distances)], [4, *[np.inf] * len(distances)]

    def errors(values: Array) -> Array:
        # The slight pull towards the start keeps a fit to a handful of pairs, or to an absent signal, in bounds.
        return np.concatenate([np.exp(-((table @ values[1:]) ** values[0])) - gold, 0.05 * (values - start)])

    power, *weights = least_squares(errors, start, bounds=bounds).x.round(4).tolist()
    floor = min(_LEAST_WEIGHT, max(weights))
    return Blend(power, {name: weight for name, weight in zip(distances, weights, strict=True) if weight >= floor})
