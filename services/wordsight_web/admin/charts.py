"""The geometry of charts, in per cent of the plot, from its top left corner."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Axis(NamedTuple):
    ticks: list[float]

    def y(self, value: float) -> float:
        return round(100 * (self.ticks[-1] - value) / (self.ticks[-1] - self.ticks[0]), 2)


def axis(values: Sequence[float]) -> Axis:
    """Two to five round values that span these."""
    low, high = min(values), max(values)
    span = (high - low) or abs(high) or 1
    power = 10 ** math.floor(math.log10(span / 3))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= span / 3)
    first = math.floor(low / step)
    return Axis([index * step for index in range(first, max(math.ceil(high / step), first + 1) + 1)])


class Curve(NamedTuple):
    axis: Axis
    points: list[tuple[float, float]]


def curve(values: Sequence[float | None]) -> Curve:
    """A value for each epoch. One that was not finite is stored as null, and has no point."""
    known = {epoch: value for epoch, value in enumerate(values) if value is not None}
    scale = axis(list(known.values()) or [0])
    last = max(len(values) - 1, 1)
    return Curve(scale, [(round(100 * epoch / last, 2), scale.y(value)) for epoch, value in known.items()])
