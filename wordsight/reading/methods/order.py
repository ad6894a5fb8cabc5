"""Reading order: words into lines, and lines from the top of the page, whichever way the page is turned."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import regex

from wordsight.encoders.arrays import Floats
from wordsight.reading.methods.geometry import direction, sides

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")
_PARALLEL = np.cos(np.radians(30))


def is_right_to_left(text: str) -> bool:
    return bool(_RIGHT_TO_LEFT.search(text))


def reading_order(shapes: Sequence[Floats], texts: Sequence[str], regions: Sequence[int]) -> list[list[int]]:
    """The indices of the words of each line. `regions` says which words were cut from the same line.

    Vertical Japanese needs no rule of its own: its columns follow each other like the lines of a page turned clockwise.
    """
    if not shapes:
        return []
    along = _main_direction(shapes)
    centres = np.array([shape.mean(axis=0) for shape in shapes]) @ np.array([along, [-along[1], along[0]]]).T
    rows: list[list[list[int]]] = []
    row_end = -np.inf
    for line in sorted(_lines(shapes, regions), key=lambda line: centres[line, 1].mean()):
        if (middle := centres[line, 1].mean()) > row_end:
            rows.append([])
            row_end = middle + min(sides(shapes[at])[1] for at in line) / 2
        rows[-1].append(line)
    backwards = 2 * sum(map(is_right_to_left, texts)) > len(texts)
    return [
        _in_order(line, shapes, texts)
        for row in rows
        for line in sorted(row, key=lambda line: centres[line, 0].mean(), reverse=backwards)
    ]


def _main_direction(shapes: Sequence[Floats]) -> Floats:
    """The direction that most of the text runs in."""
    directions = np.array([direction(shape) for shape in shapes])
    lengths = np.array([length / max(height, 1) for length, height in map(sides, shapes)])
    angles = np.radians(np.arange(0, 360, 15))
    near = np.array([np.cos(angles), np.sin(angles)]).T @ directions.T > _PARALLEL
    total = (near[np.argmax(near @ lengths)] * lengths) @ directions
    return np.asarray(total / max(np.linalg.norm(total), 1e-6))


def _lines(shapes: Sequence[Floats], regions: Sequence[int]) -> list[list[int]]:
    """Words of one region form a line, and so do regions of which one starts where the other ends."""
    starts, ends = (np.array([shape[list(side)].mean(axis=0) for shape in shapes]) for side in ((0, 3), (1, 2)))
    directions, heights = np.array([direction(own) for own in shapes]), np.array([sides(own)[1] for own in shapes])
    line_of = np.array(regions)
    for at, along in enumerate(directions):
        gap, rise = np.abs((starts - ends[at]) @ np.array([along, [-along[1], along[0]]]).T).T
        height = np.minimum(heights, heights[at])
        follows = (gap < 0.8 * height) & (rise < 0.3 * height) & (directions @ along > _PARALLEL)
        for other in np.flatnonzero(follows & (line_of != line_of[at])):
            line_of[line_of == line_of[other]] = line_of[at]
    lines = defaultdict(list)
    for at, line in enumerate(line_of.tolist()):
        lines[line].append(at)
    return list(lines.values())


def _in_order(line: list[int], shapes: Sequence[Floats], texts: Sequence[str]) -> list[int]:
    """Arabic and Hebrew run from the right, and Latin words among them still run from the left."""
    along = direction(shapes[line[0]])
    line = sorted(line, key=lambda at: shapes[at].mean(axis=0) @ along)
    if not any(is_right_to_left(texts[at]) for at in line):
        return line
    runs = groupby(reversed(line), key=lambda at: bool(_LEFT_TO_RIGHT.search(texts[at])))
    return [at for from_left, run in runs for at in list(run)[:: -1 if from_left else 1]]
