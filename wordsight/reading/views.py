"""Looking at a page: each line once, the right way up, and then again where the recogniser is in doubt."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from wordsight.encoders.arrays import Floats
from wordsight.reading.detector import Detector, Region, usual_scale
from wordsight.reading.methods.geometry import area, grown, shared_areas, sides, turned
from wordsight.reading.methods.lines import Line
from wordsight.reading.models import Model
from wordsight.reading.networks import Pixels
from wordsight.reading.recognisers import Recogniser
from wordsight.rerank.methods.beam import best_path

_SURE = 0.97
"""A line is in doubt if any of its characters has less confidence than this, and until two crops read alike."""
_CLEAR_REGION = 0.6
"""A fainter region that reads as one character at most is seldom text."""
_UPSIDE_DOWN = 0.9
_COLUMN_ASPECT, _LONE_CHARACTER_ASPECT = 1.5, 4
_SAME_WAY_AS_PAGE = 0.1
"""The confidence that a reading must gain to run another way than the page."""
_CROPS_AT_ONCE = 256


def read_lines(page: Image.Image, model: Model, detector: Detector, recogniser: Recogniser) -> list[Line]:
    """Every crop that was read, empty ones too. Several may cover the same text."""
    views = _Views(page, detector, recogniser)
    first_margin, *other_margins = model.margins
    lines: list[Line] = []
    for zoom in model.zooms:
        regions = detector.regions(page, usual_scale(page.size) * zoom, model.thresholds)
        sure = [line.corners for line in lines if _is_sure(line)]
        shapes = [grown(region.corners, first_margin, page.size) for region in regions]
        covered = [
            sum(own.values()) / area(shape) for shape, own in zip(shapes, shared_areas(shapes, sure), strict=True)
        ]
        numbers = views.add([region for region, share in zip(regions, covered, strict=True) if share < 0.7], zoom)
        turns = views.best_turns(numbers, first_margin)
        lines += (first := views.read((number, turn, first_margin) for number, turn in turns.items()))
        in_doubt = {line.region: line for line in first if zoom == model.zooms[0] and _is_worth_another_look(line)}
        for margin in other_margins:
            wanted = [number for number, line in in_doubt.items() if margin > first_margin or not _has_underscore(line)]
            lines += (again := views.read((number, turns[number], margin) for number in wanted))
            for line in again:
                if _words_of(line) == _words_of(in_doubt[line.region]):
                    del in_doubt[line.region]
    return lines


def _is_worth_another_look(line: Line) -> bool:
    return not _is_sure(line) and (len(line.confidences) > 1 or line.region_score > _CLEAR_REGION)


def _words_of(line: Line) -> list[str]:
    return [best_path(span.lattice) for span in line.spans]


def _is_sure(line: Line) -> bool:
    return min(line.confidences, default=0) >= _SURE


def _has_underscore(line: Line) -> bool:
    """It lies below the letters, so a tighter crop would cut it off and read a space."""
    return any("_" in word for word in _words_of(line))


class _Views:
    """The regions of a page, and their crops. A crop is a region's number, its quarter turns and its margin."""

    def __init__(self, page: Image.Image, detector: Detector, recogniser: Recogniser) -> None:
        self._page, self._detector, self._recogniser = page, detector, recogniser
        self._regions: list[tuple[Region, float]] = []
        self._lines: dict[tuple[int, int, float], Line] = {}
        self._page_turn = 0

    def add(self, regions: Sequence[Region], zoom: float) -> range:
        self._regions += [(region, zoom) for region in regions]
        return range(len(self._regions) - len(regions), len(self._regions))

    def read(self, crops: Iterable[tuple[int, int, float]]) -> list[Line]:
        """Each crop is recognised only once."""
        wanted = list(crops)
        new = [crop for crop in wanted if crop not in self._lines]
        for start in range(0, len(new), _CROPS_AT_ONCE):
            shapes = {crop: self._corners(*crop) for crop in new[start : start + _CROPS_AT_ONCE]}
            found = self._recogniser.read([cropped(self._page, corners) for corners in shapes.values()])
            for (crop, corners), spans in zip(shapes.items(), found, strict=True):
                region, zoom = self._regions[crop[0]]
                self._lines[crop] = Line(corners, spans, crop[0], region.score, zoom)
        return [self._lines[crop] for crop in wanted]

    def best_turns(self, numbers: range, margin: float) -> dict[int, int]:
        """Which way each region runs. The page's first regions also decide which way the page does."""
        turns = self._choose_turns(numbers, margin)
        if numbers.start == 0:
            votes = Counter({0: 0})
            for number, turn in turns.items():
                votes[turn] += sum(own > 0.9 for own in self._lines[number, turn, margin].confidences)
            if page_turn := votes.most_common(1)[0][0]:
                self._page_turn = page_turn
                turns = self._choose_turns(numbers, margin)
        return turns

    def _choose_turns(self, numbers: range, margin: float) -> dict[int, int]:
        across = [number for number in numbers if self._tallness(number, margin) < _LONE_CHARACTER_ASPECT]
        self.read((number, self._page_turn, margin) for number in across)
        likely = {number: self._likely_turns(number, margin) for number in numbers}
        self.read((number, turn, margin) for number, turns in likely.items() for turn in turns)

        def merit(number: int, turn: int) -> float:
            return self._lines[number, turn, margin].confidence + _SAME_WAY_AS_PAGE * (turn == self._page_turn)

        return {number: max(turns, key=lambda turn: merit(number, turn)) for number, turns in likely.items()}

    def _likely_turns(self, number: int, margin: float) -> list[int]:
        """Unless it is too tall for that, the region has been read the way that the page runs."""
        if (tallness := self._tallness(number, margin)) >= _LONE_CHARACTER_ASPECT:
            turns = [1, 3]
        elif (line := self._lines[number, self._page_turn, margin]).confidence + _SAME_WAY_AS_PAGE >= 1:
            turns = [0]  # No other way could win.
        elif tallness >= _COLUMN_ASPECT:
            turns = [0, 1, 3]
        elif (
            tallness <= 1 / _COLUMN_ASPECT
            and self._detector.upside_down(cropped(self._page, line.corners)) >= _UPSIDE_DOWN
        ):
            turns = [0, 2]
        else:  # A lone character runs as the page does: a 6 upside down is a good 9.
            turns = [0]
        return [(self._page_turn + turn) % 4 for turn in turns]

    def _tallness(self, number: int, margin: float) -> float:
        """A region's height over its length, the way that the page runs."""
        length, height = sides(self._corners(number, self._page_turn, margin))
        return height / max(length, 1e-6)

    def _corners(self, number: int, turn: int, margin: float) -> Floats:
        return turned(grown(self._regions[number][0].corners, margin, self._page.size), turn)


def cropped(page: Image.Image, corners: Floats) -> Pixels:
    """The shape's pixels, upright, in BGR."""
    length, height = (max(round(side), 1) for side in sides(corners))
    anticlockwise = corners[[0, 3, 2, 1]].flatten().tolist()
    crop = page.transform((length, height), Image.Transform.QUAD, anticlockwise, Image.Resampling.BICUBIC)
    return np.ascontiguousarray(np.asarray(crop)[:, :, ::-1])
