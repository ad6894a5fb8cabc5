"""Four-cornered shapes on a page. Corners are [4, 2], clockwise from the top left of the text's first letter."""

from collections.abc import Sequence

import cv2
import numpy as np

from wordsight.encoders.arrays import Floats
from wordsight.reading.schemas import Box


def sides(corners: Floats) -> tuple[float, float]:
    """The length along the text, and the height across it."""
    return float(np.hypot(*(corners[1] - corners[0]))), float(np.hypot(*(corners[3] - corners[0])))


def direction(corners: Floats) -> Floats:
    """The unit vector along the text."""
    return np.asarray((corners[1] - corners[0]) / max(sides(corners)[0], 1e-6))


def turned(corners: Floats, quarter_turns: int) -> Floats:
    """The same shape, for text that is turned clockwise: at 1 it runs down the page, and at 2 it is upside down."""
    return corners[[(at + quarter_turns) % 4 for at in range(4)]]


def grown(corners: Floats, margin: float, size: tuple[int, int]) -> Floats:
    """A rectangle with each side moved out by `margin` * area / perimeter, but not off the page."""
    length, height = sides(corners)
    along = direction(corners)
    down = np.array([-along[1], along[0]])
    outward = np.array([-along - down, along - down, along + down, down - along])
    distance = margin * length * height / (2 * (length + height))
    return np.asarray((corners + distance * outward).clip(0, size), np.float32)


def stretch(corners: Floats, start: float, end: float) -> Floats:
    """The part of a line between two shares of its length."""
    left, right = corners[[0, 0, 3, 3]], corners[[1, 1, 2, 2]]
    return np.asarray(left + np.array([[start], [end], [end], [start]]) * (right - left), np.float32)


def middle(corners: Floats) -> Floats:
    """The middle half of a line's height."""
    return np.asarray(corners + (corners[::-1] - corners) / 4, np.float32)


def box_of(corners: Floats, size: tuple[int, int]) -> Box:
    """The upright box around a shape, inside the page."""
    left, top = np.floor(corners.min(axis=0)).clip(0, np.array(size) - 1).astype(int).tolist()
    right, bottom = np.ceil(corners.max(axis=0)).clip((left + 1, top + 1), size).astype(int).tolist()
    return left, top, right - left, bottom - top


def corners_of(box: Sequence[float]) -> Floats:
    x, y, width, height = box
    return np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]], np.float32)


def area(corners: Floats) -> float:
    return max(float(cv2.contourArea(corners)), 1e-6)


def shared_areas(first: Sequence[Floats], second: Sequence[Floats]) -> list[dict[int, float]]:
    """For each convex shape of `first`: the area that it shares with each shape of `second` that it touches."""
    if not len(second):
        return [{} for _ in first]
    lows, highs = (np.array([end(other, axis=0) for other in second]) for end in (np.min, np.max))
    found = []
    for shape in first:
        near = np.flatnonzero(((lows < shape.max(axis=0)) & (highs > shape.min(axis=0))).all(axis=1)).tolist()
        areas = ((at, cv2.intersectConvexConvex(shape, second[at])[0]) for at in near)
        found.append({at: shared for at, shared in areas if shared > 0})
    return found


def overlaps(first: Sequence[Floats], second: Sequence[Floats]) -> list[dict[int, float]]:
    """As `shared_areas`, but as shares of the smaller shape."""
    sizes = [area(other) for other in second]
    return [
        {at: shared / min(size, sizes[at]) for at, shared in own.items()}
        for size, own in zip(map(area, first), shared_areas(first, second), strict=True)
    ]
