"""Reading the words in a photo."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from wordsight.rerank.schemas import LexiconEntries, Ranked
from wordsight.schemas.base import Lang, Name, Schema


def _lines(value: Any) -> Any:
    return value.splitlines() if isinstance(value, str) else value


class ReadOptions(Schema):
    """How to settle the words that the recogniser doubts."""

    model: Name = "default"
    lang: Lang = "en"
    lexicon: Annotated[LexiconEntries, BeforeValidator(_lines)] = []
    """Words to expect, such as product or street names. As text, one a line."""
    explain: bool = False


class Word(Schema):
    """A word found in a photo."""

    text: str
    score: float
    """The probability that `text` is the right one of the readings considered."""
    box: tuple[int, int, int, int]
    """x, y, width and height in pixels of the upright photo."""
    recognised: str
    """The reading before re-ranking."""
    line: int
    """The number of its line of text, from 0."""
    candidates: list[Ranked] | None = None
    """With `explain`: the best readings and each signal's share."""


class ReadResponse(Schema):
    """The words of a photo, line by line from the top."""

    model: str
    words: list[Word]
