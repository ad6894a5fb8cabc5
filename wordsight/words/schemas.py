"""Parameters of the jobs that give words their pictures and vectors."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, ValidationInfo, model_validator

from wordsight.schemas.base import Lang, Schema, Text
from wordsight.schemas.jobs import Input, Reference, checked_input
from wordsight.sources.services import SEARCH_SERVICES

MAX_WORD_CHARS = 200
WEB_SOURCES = tuple(SEARCH_SERVICES)
COLLECTION = "collection:"


def is_folder(source: str) -> bool:
    return source not in WEB_SOURCES and not source.startswith(COLLECTION)


def _checked_source(source: str, info: ValidationInfo) -> str:
    return checked_input(source, info) if is_folder(source) else source


class GroundParams(Schema):
    file: Input | None = None
    """A word a line, or a file of pairs, whose vocabulary is taken."""
    words: list[Annotated[Text, StringConstraints(max_length=MAX_WORD_CHARS)]] = Field(default=[], max_length=10_000)
    """In place of `file`."""
    langs: list[Lang] = Field(default=[], max_length=2)
    """The words' language (default: en), or that of each side of the pairs (default: guessed)."""
    source: Annotated[Reference, AfterValidator(_checked_source)] = "commons"
    """`commons`, `openverse`, `collection:NAME`, or a folder of `WORD/` folders."""
    images: int = Field(default=20, ge=1, le=200)
    """For each word."""
    largest_cluster: bool = False
    """Keep only the largest group of images that look alike."""
    refresh: bool = False
    """Search the web again for words that were grounded in this way before."""

    @model_validator(mode="after")
    def _has_words(self) -> Self:
        if bool(self.file) == bool(self.words):
            raise ValueError("give either file or words")
        return self


class ImportVectorsParams(Schema):
    file: Input | None = None
    """GloVe, word2vec or fastText vectors, compressed or not."""
    lang: Lang
    limit: int | None = Field(default=None, ge=1, le=10**9)
    """Read only this many. Such files list the commonest words first."""
    remove: bool = False
    """In place of `file`: drop the language's vectors."""

    @model_validator(mode="after")
    def _has_one_task(self) -> Self:
        if bool(self.file) == self.remove:
            raise ValueError("give either file or remove")
        return self


class AlignVectorsParams(Schema):
    dictionary: Input
    """A word and its translation a line."""
    langs: tuple[Lang, Lang]
    """Of the dictionary's two columns."""
    into: Lang | None = None
    """The language whose space both then share. Default: English if it is one of them, otherwise the second."""
    test: Input | None = None
    """A dictionary to measure on. Default: a tenth of the words, held out."""
    method: Literal["orthogonal", "least-squares"] = "orthogonal"
    """Both are measured, and this one is kept."""

    @model_validator(mode="after")
    def _names_two_languages(self) -> Self:
        if self.langs[0] == self.langs[1] or self.into not in (None, *self.langs):
            raise ValueError("langs must be two different languages, and into one of them")
        return self
