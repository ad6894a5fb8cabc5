"""Correcting the words of a stored image."""

import unicodedata
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from wordsight.reading.schemas import Word
from wordsight.rerank.schemas import ReadingText
from wordsight.schemas.base import Schema

MAX_WORDS = 5000


def _cleaned(text: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError("a word cannot hold a control character")
    return text


def _in_pixels(box: tuple[float, ...]) -> tuple[int, ...]:
    pixels = [round(side) for side in box]
    if min(pixels) < 0 or max(pixels) > 1_000_000:
        raise ValueError("give x, y, width and height in pixels")
    return tuple(pixels)


TypedText = Annotated[ReadingText, AfterValidator(_cleaned)]
DrawnBox = Annotated[tuple[float, float, float, float], AfterValidator(_in_pixels)]
PageNumber = Annotated[int, Field(ge=0, le=100_000)]


class Correction(Schema):
    """It names its word by `box` or by `was`."""

    text: TypedText | None
    """The right word. Empty text removes the word, and null undoes the correction in this place."""
    box: DrawnBox | None = None
    """The word's box. Where the model found no word, this adds one."""
    page: PageNumber = 0
    was: TypedText | None = None
    """Every word that now reads so, or if there is none, so in another case."""

    @model_validator(mode="after")
    def _names_its_word(self) -> Self:
        if (self.box is None) == (self.was is None):
            raise ValueError("give either box or was")
        return self


class EditedWord(Schema):
    """A word as `/v1/read` gives it. Its other fields are ignored."""

    model_config = ConfigDict(extra="ignore")

    text: TypedText
    box: DrawnBox = (0, 0, 0, 0)
    """A word that was typed in needs none."""
    page: PageNumber = 0


class EditedResult(BaseModel):
    """A line of the output of `read --json`."""

    photo: str
    words: list[EditedWord]
    error: str | None = None


class CorrectRequest(Schema):
    corrections: list[Correction] | None = Field(default=None, max_length=MAX_WORDS)
    words: list[EditedWord] | None = Field(default=None, max_length=MAX_WORDS)
    """Or all the image's words as they should be. Where they differ from the model's, they become corrections."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.corrections is None) == (self.words is None):
            raise ValueError("give either corrections or words")
        return self


class StoredWord(Word):
    corrected: bool
    """Whether a person wrote it."""


class CorrectResponse(Schema):
    recorded: int
    """How many corrections were new, or if none was, how many were undone."""
    words: list[StoredWord]
    """The image's `text` now."""


class CollectionLexicon(Schema):
    words: list[str]
