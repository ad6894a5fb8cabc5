"""From distances to a score: exp(-hypot(meaning, conflict) ^ power), each of the two a weighted sum of distances.

It is 1 for identical texts, falls towards 0 without clipping, and never rises with a distance. A conflict, such as
a different number, costs most between texts that are otherwise alike.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from wordsight.encoders.arrays import Array
from wordsight.similarity.methods.text.preparation import LANGUAGES

_LEAST_WEIGHT = 0.002

Distances = Mapping[str, Array]
"""Each signal's [n] distances."""


class Blend(NamedTuple):
    power: float
    weights: dict[str, float]
    """Of the signals of meaning."""
    conflicts: dict[str, float] = {}
    translation: float = 0.0
    """The distance in meaning that a change of language alone brings. It is discounted."""

    def terms(self, distances: Distances) -> dict[str, Array]:
        """Each signal's part of the whole distance."""
        meaning, conflict = (
            {name: weight * distances[name] for name, weight in group.items()}
            for group in (self.weights, self.conflicts)
        )
        if self.translation:
            # Smoothly, so that distances stay positive and keep their order.
            total = sum(meaning.values())
            kept = total / (total + self.translation * distances[LANGUAGES] + 1e-12)
            meaning = {name: term * kept for name, term in meaning.items()}
        sums = [np.asarray(sum(group.values())) for group in (meaning, conflict)]
        whole = np.hypot(sums[0], sums[1]) + 1e-30
        groups = zip((meaning, conflict), sums, strict=True)
        return {name: term * own / whole for group, own in groups for name, term in group.items()}

    def scores(self, distances: Distances) -> Array:
        return np.asarray(np.exp(-(sum(self.terms(distances).values()) ** self.power)))


def fit(distances: Distances, errors: Callable[[Array], Array], start: Blend) -> Blend:
    """Least squares on the `errors` of the scores, with no negative weight. A signal that gets none is left out."""
    from scipy.optimize import least_squares

    first = np.array([start.power, start.translation, *start.weights.values(), *start.conflicts.values()])

    def blend(values: list[float], least: float = 0) -> Blend:
        weights = iter(values[2:])
        meaning, conflicts = ({name: next(weights) for name in group} for group in (start.weights, start.conflicts))
        least = min(least, max(meaning.values()))
        meaning, conflicts = ({name: w for name, w in group.items() if w >= least} for group in (meaning, conflicts))
        return Blend(values[0], meaning, conflicts, values[1])

    def residuals(values: Array) -> Array:
        # The slight pull keeps a weight where it started if few pairs, or none, say anything about it.
        return np.concatenate([errors(blend(values.tolist()).scores(distances)), 0.05 * (values - first)])

    bounds = [0.3, *[0] * (len(first) - 1)], [4, *[np.inf] * (len(first) - 1)]
    return blend(least_squares(residuals, first, bounds=bounds).x.round(4).tolist(), _LEAST_WEIGHT)
