"""Reading the words in a photo."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from wordsight.encoders.int8.plans import Precision
from wordsight.rerank.schemas import LexiconEntries, Ranked
from wordsight.schemas.base import Lang, Name, Schema

Box = tuple[int, int, int, int]
"""x, y, width and height in pixels of the upright page."""


def _lines(value: Any) -> Any:
    return value.splitlines() if isinstance(value, str) else value


class ReadOptions(Schema):
    """How to read a photo."""

    model: Name = "default"
    """`default`, `accurate`, or the name of a re-ranking model, which then takes the place of the default one."""
    lang: Lang = "en"
    lexicon: Annotated[LexiconEntries, BeforeValidator(_lines)] = []
    """Words to expect, such as product or street names. As text, one a line."""
    min_score: float | None = Field(default=None, ge=0, le=1)
    """Words with a lower score are dropped. 0 keeps them all. Default: the model's own."""
    explain: bool = False


class RecogniserId(Schema):
    """Which recogniser reads a language."""

    engine: str
    """Its module in `wordsight.reading.recognisers`."""
    name: str
    digest: str
    """Changes whenever its readings could."""


class ReadSpec(Schema):
    """Everything but the file that decides what is read, with every name pinned to a version."""

    model: str
    """A row of `wordsight.reading.models.MODELS`."""
    model_digest: str
    recogniser: RecogniserId
    precision: Precision
    """The lowest at which the built-in detector and recogniser may run."""
    reranker: str
    reranker_digest: str
    scene_features: dict[str, str]
    """The version of each feature that the re-ranker may extract from the photo."""
    text_encoder: str | None
    """Its revision, if the re-ranker uses it."""
    lang: str
    lexicon: list[str]
    min_score: float
    explain: bool


class Alternative(Schema):
    """Another reading of a word."""

    text: str
    score: float


class Word(Schema):
    """A word found in a photo."""

    text: str
    score: float
    """The probability that `text` is right."""
    box: Box
    """x, y, width and height in pixels of the upright page."""
    recognised: str
    """The reading before re-ranking."""
    line: int
    """The number of its line of text, from 0, counted through the whole file."""
    page: int
    """From 0."""
    alternatives: list[Alternative]
    """Close second readings, best first."""
    candidates: list[Ranked] | None = None
    """With `explain`: the best readings and each signal's share."""


class Unread(Schema):
    """Text that was found, but not read well enough to be given as words."""

    page: int
    box: Box
    """x, y, width and height in pixels of the upright page."""


class PageSize(Schema):
    """In pixels. A PDF's page has the size that it was drawn at."""

    width: int
    height: int


class ReadResponse(Schema):
    """The words of a photo or document, in reading order."""

    model: str
    words: list[Word]
    unread: list[Unread]
    pages: list[PageSize]
