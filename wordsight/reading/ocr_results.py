"""What another OCR engine read, and the same after re-ranking."""

from typing import Annotated

from pydantic import Field

from wordsight.rerank.schemas import MAX_READING_CHARS, Candidates, Phrase
from wordsight.schemas.base import Schema

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Point = tuple[Coordinate, Coordinate]
Place = tuple[Coordinate, Coordinate, Coordinate, Coordinate] | tuple[Point, Point, Point, Point]


class OcrRegion(Schema):
    """A word or a line, as an engine read it."""

    text: Phrase
    box: Place
    """x, y, width and height, or four corners clockwise from the top left."""
    line: int | None = None
    score: float | None = Field(None, ge=0, le=1)
    """The engine's confidence."""
    characters: list[Annotated[Candidates, Field(min_length=1)]] | None = Field(None, max_length=MAX_READING_CHARS)
    """The engine's alternatives for each character."""


class RerankedRegion(Schema):
    text: str
    recognised: str
    """The engine's text."""
    score: float
    """The probability of `text` among the readings considered."""
    box: Place
    line: int
    note: str | None = None
    """Present when there was nothing to choose."""


class OcrResponse(Schema):
    """A result for each of the engine's words or lines, in its order."""

    model: str
    results: list[RerankedRegion]
