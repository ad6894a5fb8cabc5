"""A line of text as a recogniser read it, and its words, each with its own lattice and place."""

from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

import numpy as np

from wordsight.encoders.arrays import Floats
from wordsight.rerank.methods.beam import Lattice


@dataclass(frozen=True)
class Span:
    """A word of a line. Its ends are shares of the line's length."""

    lattice: Lattice
    start: float
    end: float
    confidences: list[float]
    """The recogniser's confidence in each character of its first reading."""


@dataclass(frozen=True)
class Line:
    """One crop of a region of text, read."""

    corners: Floats
    spans: list[Span]
    region: int
    """Crops of the same region have the same number."""
    region_score: float
    """The detector's confidence that there is text."""
    zoom: float

    @property
    def confidences(self) -> list[float]:
        return [confidence for span in self.spans for confidence in span.confidences]

    @property
    def confidence(self) -> float:
        return fmean(self.confidences or [0.0])


def split_words(line: Lattice, frames_over_text: float) -> list[Span]:
    """Cut a CTC lattice wherever a space is the recogniser's first choice."""
    spans = []
    for is_space, run in groupby(range(len(line.steps)), key=lambda at: line.steps[at][0][0].isspace()):
        frames = list(run)
        steps = line.steps[frames[0] : frames[-1] + 1]
        characters = groupby((step[0] for step in steps), key=lambda choice: choice[0])
        confidences = [max(probability for _, probability in own) for character, own in characters if character]
        if confidences and not is_space:
            start, end = (min(frame / frames_over_text, 1.0) for frame in (frames[0], frames[-1] + 1))
            spans.append(Span(Lattice(steps, line.ctc), start, end, confidences))
    return spans


def pieces(text: str, recognised: str, span: Span) -> list[tuple[str, str, float, float]]:
    """Each word of a reading that restores a missed space, with its part of `recognised` and of the span."""
    words = text.split()
    cuts = np.cumsum([0, *map(len, words)]) / sum(map(len, words))
    letters, places = (cuts * len(recognised)).round().astype(int), span.start + cuts * (span.end - span.start)
    return [
        (word, recognised[letters[at] : letters[at + 1]], places[at], places[at + 1]) for at, word in enumerate(words)
    ]
