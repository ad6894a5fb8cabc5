"""The geometry of charts, in per cent of the plot, from its top left corner."""

import math
from collections.abc import Sequence
from typing import NamedTuple

Values = Sequence[float | None]
"""A value that was not finite is stored as null, and is not drawn."""


class Axis(NamedTuple):
    ticks: list[float]

    def y(self, value: float) -> float:
        return round(100 * (self.ticks[-1] - value) / (self.ticks[-1] - self.ticks[0]), 2)

    def points(self, values: Values) -> list[tuple[float, float]]:
        last = max(len(values) - 1, 1)
        return [(round(100 * at / last, 2), self.y(value)) for at, value in enumerate(values) if value is not None]


def axis(values: Values) -> Axis:
    """A few round numbers that span the values."""
    known = [value for value in values if value is not None] or [0]
    low, high = min(known), max(known)
    least_step = ((high - low) or abs(high) or 1) / 3
    power = 10 ** math.floor(math.log10(least_step))
    step = next((power * factor for factor in (1, 2, 5) if power * factor >= least_step), power * 10)
    first = math.floor(low / step)
    return Axis([index * step for index in range(first, max(math.ceil(high / step), first + 1) + 1)])
