"""Requests, replies and job parameters of stored texts."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from wordsight.schemas.base import Column, Name, Schema, Text, Where
from wordsight.schemas.jobs import Input

MAX_ROWS = 1000
MAX_ID_CHARS = 2000


def _as_text(value: Any) -> Any:
    """A data frame turns whole numbers beside a gap into floats."""
    return str(int(value)) if type(value) is int or (type(value) is float and value.is_integer()) else value


_Id = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_CHARS)]
ExternalId = Annotated[_Id, BeforeValidator(_as_text, json_schema_input_type=_Id | int)]


class TextChange(Schema):
    external_id: ExternalId | None = None
    """Your id. A row that has it is updated. Left out, one is made from the text and the columns."""
    text: Text | None = None
    """An update may leave it out."""
    columns: dict[Column, Any] = Field(default_factory=dict, max_length=1000)
    """An update keeps the columns that it does not name."""

    @model_validator(mode="after")
    def _is_something(self) -> "TextChange":
        if self.text is None and self.external_id is None:
            raise ValueError("a row needs a text, or the id of a stored row")
        return self


class PutTexts(Schema):
    rows: list[TextChange] = Field(min_length=1, max_length=MAX_ROWS)
    only_update: bool = False
    """Refuse a row whose id is not stored."""


class TextsPut(Schema):
    external_ids: list[str]
    """One for each row, in order."""
    added: int
    updated: int
    unchanged: int


class DeleteTexts(Schema):
    external_ids: list[ExternalId] = Field(min_length=1, max_length=MAX_ROWS)
    """If any is not stored, nothing is deleted."""


class TextsDeleted(Schema):
    texts: int


class StoredText(Schema):
    external_id: str
    text: str
    columns: dict[str, Any]


class TextsQuery(Schema):
    where: Where = []
    cursor: Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}$")] | None = None
    """`next` of the page before."""
    limit: int = Field(default=50, ge=1, le=1000)


class StoredTexts(Schema):
    texts: list[StoredText]
    next: str | None


class TextCollection(Schema):
    name: str
    texts: int
    columns: list[str]
    types: dict[str, Any]
    """Of each column."""


class TextCollections(Schema):
    collections: list[TextCollection]


class TextSearch(Schema):
    text: Text
    collection: Name
    limit: int = Field(default=10, ge=1, le=100)
    where: Where = []
    """Conditions on the rows' columns, or on `id`, such as `price<10`."""
    model: Name = "default"
    """The similarity model that scores the nearest texts."""


class TextHit(StoredText):
    score: float = Field(ge=0, le=1)


class TextHits(Schema):
    model: str
    feature: str
    """The version of the vectors that were searched."""
    results: list[TextHit]


class AddTextsParams(Schema):
    table: Input
    """A table, or a text a line. A row whose id is stored already is updated."""
    collection: Name
    column: Column | None = None
    """The column of texts, by name or by number from 1, where its name does not tell."""
    id_column: Column | None = None
    """The column of your ids, if it is not `id` or named like `ticket_id`. `none` makes ids from the rows' content."""


class EncodeTextsParams(Schema):
    collection: Name
