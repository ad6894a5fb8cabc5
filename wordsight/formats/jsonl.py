"""JSON Lines: one object a line."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from wordsight.formats.text import Line, content_lines, fault
from wordsight.schemas.base import describe

M = TypeVar("M", bound=BaseModel)


def read_jsonl(path: Path, model: type[M]) -> Iterator[tuple[int, M]]:
    """Each line's number and its validated content."""
    for line, fields in parse_objects(path, content_lines(path)):
        try:
            item = model.model_validate(fields)
        except ValidationError as error:
            raise fault(path, line, describe(error)) from None
        yield line, item


def parse_objects(path: Path, lines: Iterable[Line]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, text in lines:
        if not (text := text.strip()):
            continue
        if not text.startswith("{"):
            found = "a JSON array" if text.startswith("[") else repr(text[:20])
            raise fault(path, number, f"found {found}; JSON Lines holds one object, {{...}}, a line")
        try:
            fields = orjson.loads(text)
        except orjson.JSONDecodeError as error:
            cause = f"not valid JSON at column {error.colno} ({error.msg})"
            raise fault(path, number, f"{cause}; JSON Lines holds one whole object a line") from None
        yield number, fields
