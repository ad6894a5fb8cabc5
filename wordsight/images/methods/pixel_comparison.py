"""Whether two pictures are copies of one: lay one over the other, and look for any place where they differ.

Vectors cannot tell this: a small, blurred copy may lie farther off than the same shirt in another colour.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from wordsight.encoders.arrays import Array, Floats, unit

SIDE = 384
"""Pictures are compared at this size at most."""

LEAST_CORRELATION = 0.8
"""Of two sketches, at the best of the crops tried. Below it, two pictures are not worth aligning."""
LEAST_OVERLAP = 0.45
TOLERANCES = {"brightness": (1.0, 40.0), "hue": (4.0, 20.0), "shade": (8.0, 11.0)}
"""A blur in pixels, and how far copies may then differ, out of 255. Compression blurs hue more than brightness."""

SKETCH = 48
_GRID = 12
_MARGINS = (0.0, 0.06, 0.12, 0.18)
_SPANS = [(start, 1 - end) for start in _MARGINS for end in _MARGINS]
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_FLAT = 1.0
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4)


class Crop(NamedTuple):
    """A guess that one picture is a part of another."""

    first_is_whole: bool
    placing: Array
    """Maps the part's unit square into the whole's."""


def sketch(pixels: Array, side: int = SKETCH) -> Floats:
    """[height, width, 3] bytes as a grey square."""
    return _resized(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), side, side)


def crop_patterns(sketched: Array) -> Floats:
    """[crops, cells]: tiny versions of a sketch and of its crops, whose dot products are correlations."""
    weights = _cell_weights()
    grid = (weights @ sketched @ weights.T).reshape(len(_SPANS), _GRID, len(_SPANS), _GRID)
    cells = grid.transpose(0, 2, 1, 3).reshape(len(_SPANS) ** 2, -1)
    cells -= cells.mean(axis=1, keepdims=True)
    return unit(cells) if cells[0].std() >= _FLAT else unit(np.ones_like(cells))  # All blank pictures are alike.


def likeliest_crop(first: Floats, second: Floats) -> Crop | None:
    """From two pictures' `crop_patterns`. None if neither looks like a part of the other."""
    in_first, in_second = first @ second[0], second @ first[0]
    fits = max(in_first, in_second, key=np.max)
    if fits.max() < LEAST_CORRELATION:
        return None
    (top, bottom), (left, right) = (_SPANS[at] for at in divmod(int(fits.argmax()), len(_SPANS)))
    return Crop(fits is in_first, np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]]))


@cache
def _cell_weights() -> Floats:
    """[spans * cells, pixels]: along one axis, each cell of each span as a weighted mean of the sketch's pixels."""
    spans, pixels = np.array(_SPANS), (np.arange(SKETCH) + 0.5) / SKETCH
    starts, widths = spans[:, :1, None], (spans[:, 1] - spans[:, 0])[:, None, None]
    offsets = (pixels - starts) / widths * _GRID - (np.arange(_GRID)[:, None] + 0.5)
    weights = np.maximum(1 - np.abs(offsets), 0) * ((pixels > starts) & (pixels < starts + widths))
    return np.asarray(weights / weights.sum(axis=2, keepdims=True), np.float32).reshape(-1, SKETCH)


def _resized(pixels: Array, width: int, height: int) -> Floats:
    shrinks = width <= pixels.shape[1] and height <= pixels.shape[0]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels.astype(np.float32), (width, height), interpolation=method), np.float32)


def difference(first: Array, second: Array, crop: Crop) -> float | None:
    """Up to 1 for copies, and more if any part differs. None if the two cannot be laid over each other."""
    whole, part = (first, second) if crop.first_is_whole else (second, first)
    if (placing := _refined(whole, part, crop.placing)) is None:
        return None
    gaps = _subtracted(whole, part, placing)
    brightness = gaps @ _LUMA
    kinds = {"brightness": brightness, "hue": gaps - brightness[..., None], "shade": gaps}
    return max(
        float(np.abs(cv2.GaussianBlur(kinds[kind], (0, 0), blur)).max()) / allowed
        for kind, (blur, allowed) in TOLERANCES.items()
    )


def _in_pixels(placing: Array, source: tuple[int, int], target: tuple[int, int]) -> Array:
    """A placing maps one unit square to another. This maps the pixels of an image of one size to those of another."""
    return np.asarray(_to_pixels(*target) @ placing @ np.linalg.inv(_to_pixels(*source)), np.float32)[:2]


def _to_pixels(width: int, height: int) -> Array:
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])


def _refined(whole: Array, part: Array, placing: Array) -> Array | None:
    """Where `part` lies in `whole`, to a fraction of a pixel."""
    for side in (40, 112):
        warp = _in_pixels(placing, (side, side), (side, side))
        template, image = sketch(part, side), sketch(whole, side)
        try:
            _, warp = cv2.findTransformECC(template, image, warp, cv2.MOTION_AFFINE, _UNTIL, None, 3)
        except cv2.error:  # Nothing to hold on to, as in a plain gradient.
            break
        placing = np.linalg.inv(_to_pixels(side, side)) @ np.vstack([warp, [0, 0, 1]]) @ _to_pixels(side, side)
    starts, lengths = placing[:2, 2], placing.diagonal()[:2]
    shared = np.prod(np.maximum(np.minimum(starts + lengths, 1) - np.maximum(starts, 0), 0))
    is_upright = max(abs(placing[0, 1]), abs(placing[1, 0])) < 0.05
    return placing if is_upright and shared >= LEAST_OVERLAP * max(float(np.prod(lengths)), 1) else None


def _subtracted(whole: Array, part: Array, placing: Array) -> Floats:
    """Where they overlap, at the resolution of the coarser."""
    lengths = placing.diagonal()[:2]
    size = np.minimum(part.shape[1::-1], whole.shape[1::-1] * lengths)
    own, outer = (tuple(np.maximum(sides.round(), 1).astype(int).tolist()) for sides in (size, size / lengths))
    warp, flags = _in_pixels(placing, own, outer), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(_resized(whole, *outer), warp, own, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones(outer[::-1], np.uint8), warp, own, flags=cv2.WARP_INVERSE_MAP)
    if min(own) > 16:  # Resampling is unsure at the edges.
        covered = cv2.erode(covered, np.ones((5, 5), np.uint8), borderValue=(0,))
    return np.asarray((laid - _resized(part, *own)) * covered[..., None], np.float32)
