"""Finding lines of text with PP-OCRv6's detector, in tiles where a page is large."""

from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from wordsight.encoders.arrays import Floats
from wordsight.encoders.cache import once
from wordsight.encoders.int8.plans import Precision
from wordsight.reading.detector_network import PATH, DetectorNetwork
from wordsight.reading.methods.geometry import corners_of
from wordsight.reading.models import Thresholds
from wordsight.reading.networks import Pixels, Replicas, built_in, resized, tensor_of
from wordsight.turns import give_way

_GRID = 32
"""The network takes sides that are multiples of this."""
_SHORT_SIDE, _LONG_SIDE = 736, 2000
"""As in RapidOCR: a page is enlarged to the first, and shrunk to the second."""
_LEAST_SHRUNK_SIDE = 1400
_MOST_UNTILED_PIXELS, _LONGEST_UNTILED_SIDE = 2_400_000, 2016
_TILE_SIDE, _TILE_OVERLAP = 1024, 96
"""A tile is its own part of the page, with the overlap around it."""
_STRIP_ASPECT = 8
_LEAST_REGION_SIDE = 3
_LEAST_TILTED_ASPECT = 1.5
_CLASSIFIER_WIDTH, _CLASSIFIER_HEIGHT = 192, 48


class Region(NamedTuple):
    """The core of a line of text, which is thinner than its letters."""

    corners: Floats
    """[4, 2], clockwise from the top left."""
    score: float


def usual_scale(size: tuple[int, int]) -> float:
    """A long page, such as a screenshot of a whole site, is not shrunk to fit: it is cut into tiles."""
    short, long = sorted(size)
    return min(max(_SHORT_SIDE / short, 1), max(_LONG_SIDE / long, min(_LEAST_SHRUNK_SIDE / short, 1)))


class Detector:
    def __init__(self, precision: Precision, *, on_gpu: bool = False) -> None:
        self.network = _network(precision, on_gpu)
        self._classifier = Replicas(built_in("ch_ppocr_mobile_v2.0_cls_mobile"))

    def regions(self, page: Image, scale: float, thresholds: Thresholds) -> list[Region]:
        """Search an RGB page at `scale` times its size."""
        if min(page.size) < _LEAST_REGION_SIDE:
            return []
        columns, rows = (max(round(side * scale / _GRID), 1) * _GRID for side in page.size)
        smaller = page.reduce(int(0.5 / scale)) if scale <= 0.25 else page
        pixels = cv2.cvtColor(resized(np.asarray(smaller), columns, rows), cv2.COLOR_RGB2BGR)
        text_map = np.empty((rows, columns), np.uint8)
        is_small = rows * columns <= _MOST_UNTILED_PIXELS and max(rows, columns) <= _LONGEST_UNTILED_SIDE
        longest = _LONGEST_UNTILED_SIDE if is_small else _TILE_SIDE
        for (down, kept_down), (across, kept_across) in product(_tiles(rows, longest), _tiles(columns, longest)):
            text_map[down, across][kept_down, kept_across] = self._tile_map(pixels[down, across])[
                kept_down, kept_across
            ]
        return list(_regions(text_map, np.array(page.size) / (columns, rows), thresholds))

    def upside_down(self, crop: Pixels) -> float:
        """The probability that a line is. It is often wrong on short words."""
        width = min(max(round(_CLASSIFIER_HEIGHT * crop.shape[1] / crop.shape[0]), 1), _CLASSIFIER_WIDTH)
        tensor = tensor_of(resized(crop, width, _CLASSIFIER_HEIGHT), _CLASSIFIER_WIDTH)
        with self._classifier.borrowed() as request:
            return float(request.infer([tensor])[0][0, 1])

    def _tile_map(self, tile: Pixels) -> NDArray[np.uint8]:
        """The network misses text that fills a strip from edge to edge, so a strip gets a border of its own colour."""
        rows, columns = tile.shape[:2]
        top, left = (2 * _GRID * (long > _STRIP_ASPECT * short) for short, long in ((rows, columns), (columns, rows)))
        if top or left:
            ground = np.median(tile, axis=(0, 1)).tolist()
            tile = cv2.copyMakeBorder(tile, top, top, left, left, cv2.BORDER_CONSTANT, value=ground)
        return self.text_map(tile)[top : top + rows, left : left + columns]

    def text_map(self, pixels: Pixels) -> NDArray[np.uint8]:
        """For each pixel, the probability that it is in the core of a line, from 0 to 255."""
        give_way()
        return self.network(pixels)


def _network(precision: Precision, on_gpu: bool) -> Callable[[Pixels], NDArray[np.uint8]]:
    if on_gpu:
        from wordsight.reading import gpu

        if network := gpu.load(PATH, sample_height=2 * _GRID):
            return network.text_map
    return DetectorNetwork(precision)


def _tiles(side: int, longest: int) -> Iterator[tuple[slice, slice]]:
    """Along one side: each tile, and the part of it that is kept. The maps are joined, so no line is cut in two."""
    count = -(-side // longest)
    for start, end in pairwise(side // _GRID * index // count * _GRID for index in range(count + 1)):
        first = max(start - _TILE_OVERLAP, 0)
        yield slice(first, end + _TILE_OVERLAP), slice(start - first, end - first)


def _regions(text_map: NDArray[np.uint8], pixel_size: Floats, thresholds: Thresholds) -> Iterator[Region]:
    """The rectangle around each patch of text, in pixels of the page."""
    mask = (text_map > 255 * thresholds.pixel).view(np.uint8)
    if thresholds.dilate:
        mask = cv2.dilate(mask, np.ones((2, 2), np.uint8))
    for outline in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        rectangle = cv2.minAreaRect(outline)
        if min(rectangle[1]) < _LEAST_REGION_SIDE:
            continue
        x, y, width, height = cv2.boundingRect(outline)
        inside = np.zeros((height, width), np.uint8)
        cv2.fillConvexPoly(inside, (cv2.boxPoints(rectangle) - (x, y)).round().astype(np.int32), 1)
        if (score := cv2.mean(text_map[y : y + height, x : x + width], inside)[0] / 255) >= thresholds.region:
            yield Region(_rectangle(((outline[:, 0] + 0.5) * pixel_size).astype(np.float32)), score)


def _rectangle(points: Floats) -> Floats:
    """The smallest one around the points. Around a lone character its tilt would be chance, so there it is upright."""
    rectangle = cv2.minAreaRect(points)
    if max(rectangle[1]) < _LEAST_TILTED_ASPECT * min(rectangle[1]):
        return corners_of([*points.min(axis=0), *np.ptp(points, axis=0)])
    corners = cv2.boxPoints(rectangle)
    edges = np.roll(corners, -1, axis=0) - corners
    return np.asarray(np.roll(corners, -np.argmax(edges[:, 0] / np.hypot(*edges.T)), axis=0))


def detector(precision: Precision, *, on_gpu: bool = False) -> Detector:
    """This process's own."""
    return once(("text detector", precision, on_gpu), lambda: Detector(precision, on_gpu=on_gpu))
