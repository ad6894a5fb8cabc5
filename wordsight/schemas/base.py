"""What all requests share: strictness, limits and the common field types."""

import unicodedata
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

MAX_BATCH = 4096
MAX_TEXT_CHARS = 20_000

_MOST_FAULTS_READ = 100_000
_NAME = r"^[^\x00-\x1f/]+$"
_LANG = r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*$"
_IMAGE_ID = r"^[0-9a-f]{64}$"
_IN_WORDS = {
    _NAME: "a name cannot be empty, or hold a slash or a control character",
    _LANG: "give a language code, such as en or pt-BR",
    _IMAGE_ID: "an image's id is 64 lower-case hexadecimal digits, as /v1/images gives it",
}


class Schema(BaseModel):
    """Refuses unknown fields, so that a misspelt option is never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True)


def _composed(text: str) -> str:
    if not text.strip():
        raise ValueError("the text is blank")
    return unicodedata.normalize("NFC", text)


Text = Annotated[str, StringConstraints(min_length=1, max_length=MAX_TEXT_CHARS), AfterValidator(_composed)]
"""Text that is not blank, with its accents composed."""

Name = Annotated[str, StringConstraints(pattern=_NAME, max_length=200)]
"""The name of a collection, model, feature or key."""

Lang = Annotated[
    str,
    StringConstraints(pattern=_LANG, max_length=35),
    AfterValidator(lambda tag: tag.replace("_", "-").partition("-")[0].lower()),
]
"""A language tag, reduced to its language: `pt-BR` is `pt`."""

Column = Annotated[str, StringConstraints(min_length=1, max_length=500)]
"""The name of a column in a user's table."""

TableFormat = Literal["csv", "tsv", "jsonl", "parquet"]

ImageId = Annotated[str, Field(pattern=_IMAGE_ID, description="The SHA-256 of an image's bytes.")]


def _conditions(given: Any) -> Any:
    if isinstance(given, dict):
        return [f"{column}={'' if value is None else value}" for column, value in given.items()]
    return [given] if isinstance(given, str) else given


Where = Annotated[list[Annotated[str, Field(max_length=5000)]], Field(max_length=32), BeforeValidator(_conditions)]
"""Conditions on kept columns, such as `price<10`. One alone, or a mapping of columns to their values, is taken too."""


def describe(error: ValidationError, within: str = "") -> str:
    """One line that names the fields at fault, without repeating their values."""
    if error.error_count() > _MOST_FAULTS_READ:
        return f"{error.error_count():,} fields are unknown or wrong. Send one item alone to see why."
    faults = []
    for fault in error.errors()[:5]:
        path = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
        field = (within + "".join(path)).lstrip(".")
        message = _IN_WORDS.get(fault.get("ctx", {}).get("pattern", ""), fault["msg"].removeprefix("Value error, "))
        faults.append(f"{field}: {message}" if field else message)
    return "; ".join(faults)


def timestamp(seconds: float | None) -> str | None:
    """A stored time as RFC 3339, in UTC."""
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
