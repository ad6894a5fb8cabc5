"""Guesses: each word that some view of the page suggests, before the views vote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wordsight.encoders.arrays import Floats
from wordsight.reading.methods.geometry import stretch
from wordsight.reading.methods.lines import Line, Span, pieces
from wordsight.rerank.methods.beam import best_path
from wordsight.rerank.methods.text import letters, unaccented

_LEAST_PROBABILITY = 0.05
_MOST_READINGS = 3
_SPACE_WEIGHT = 0.2


@dataclass(frozen=True, eq=False)
class Sighting:
    """One word of one view, re-ranked."""

    line: Line
    span: Span
    candidates: list[dict[str, Any]]
    """As `/v1/rerank` gives them."""


@dataclass(frozen=True, eq=False)
class Guess:
    sighting: Sighting
    text: str
    recognised: str
    corners: Floats
    probability: float
    """The re-ranker's, summed over the readings that differ only in case, accents or punctuation."""
    rank: int
    """Of its reading, within the sighting."""

    @cached_property
    def letters(self) -> str:
        return letters_of(self.text)

    @property
    def confidences(self) -> list[float]:
        return self.sighting.span.confidences

    @property
    def weight(self) -> float:
        return self.probability * min(self.confidences)


def letters_of(text: str) -> str:
    """Readings with the same letters count as one word, so doubt about an accent or a comma does not drop it."""
    return unaccented(letters(text)) or text


def guesses_of(sightings: Sequence[Sighting]) -> list[Guess]:
    return [guess for sighting in sightings for guess in _guesses(sighting)]


def _guesses(sighting: Sighting) -> Iterator[Guess]:
    texts: dict[str, str] = {}
    totals: dict[str, float] = {}
    for candidate in sighting.candidates:
        text = texts.setdefault(letters_of(candidate["text"]), candidate["text"])
        totals[text] = totals.get(text, 0.0) + candidate["score"]
    for rank, (text, probability) in enumerate(list(totals.items())[:_MOST_READINGS]):
        if rank == 0 or probability >= _LEAST_PROBABILITY:
            for word, recognised, start, end in pieces(text, best_path(sighting.span.lattice), sighting.span):
                corners = stretch(sighting.line.corners, start, end)
                yield Guess(
                    sighting,
                    word,
                    recognised,
                    corners,
                    min(probability, 1.0) * sighting.span.space**_SPACE_WEIGHT,
                    rank,
                )
