"""From a recognised line of text to its words, each with its own lattice and place."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from wordsight.encoders.arrays import Floats
from wordsight.rerank.methods.beam import Lattice

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Span:
    """A stretch of a line, whose ends are shares of its length."""

    lattice: Lattice
    start: float
    end: float


def split_words(line: Lattice, frames_over_text: float) -> list[Span]:
    """Cut wherever a space is the recogniser's first choice."""
    spans = []
    for is_space, run in groupby(range(len(line.steps)), key=lambda at: line.steps[at][0][0].isspace()):
        frames = list(run)
        steps = line.steps[frames[0] : frames[-1] + 1]
        if not is_space and any(step[0][0] for step in steps):
            start, end = (min(frame / frames_over_text, 1.0) for frame in (frames[0], frames[-1] + 1))
            spans.append(Span(Lattice(steps, line.ctc), start, end))
    return spans


def box_of(corners: Floats, start: float, end: float, size: tuple[int, int]) -> Box:
    """The upright box around a stretch of a line, inside the photo. corners: [4, 2], clockwise from the start."""
    edges = ((corners[0], corners[1]), (corners[3], corners[2]))
    points = np.array([first + (last - first) * share for first, last in edges for share in (start, end)])
    left, top = np.floor(points.min(axis=0)).clip(0, np.array(size) - 1).astype(int).tolist()
    right, bottom = np.ceil(points.max(axis=0)).clip((left + 1, top + 1), size).astype(int).tolist()
    return left, top, right - left, bottom - top


def pieces(text: str, recognised: str, span: Span) -> list[tuple[str, str, float, float]]:
    """Each word of a reading that restores a missed space, with its part of `recognised` and of the span."""
    words = text.split()
    cuts = np.cumsum([0, *map(len, words)]) / sum(map(len, words))
    letters, places = (cuts * len(recognised)).round().astype(int), span.start + cuts * (span.end - span.start)
    return [
        (word, recognised[letters[at] : letters[at + 1]], places[at], places[at + 1]) for at, word in enumerate(words)
    ]
