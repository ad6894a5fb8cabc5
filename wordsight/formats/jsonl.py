"""JSON Lines: one object a line."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from wordsight.errors import BadInput
from wordsight.formats.text import Line, fault, read_lines
from wordsight.schemas.base import describe

M = TypeVar("M", bound=BaseModel)


def read_jsonl(path: Path, model: type[M]) -> Iterator[tuple[int, M]]:
    """Each line's number and its validated content."""
    for line, fields in parse_objects(path, read_lines(path)):
        try:
            item = model.model_validate(fields)
        except ValidationError as error:
            raise fault(path, line, describe(error)) from None
        yield line, item


def parse_objects(path: Path, lines: Iterable[Line]) -> Iterator[tuple[int, dict[str, Any]]]:
    empty = True
    for number, text in lines:
        if not (text := text.strip()):
            continue
        try:
            fields = orjson.loads(text)
        except orjson.JSONDecodeError as error:
            cause = f"not valid JSON at column {error.colno} ({error.msg})"
            raise fault(path, number, f"{cause}; JSON Lines holds one whole object a line") from None
        if not isinstance(fields, dict):
            raise fault(path, number, "expected a JSON object, {...}; JSON Lines holds one object a line")
        empty = False
        yield number, fields
    if empty:
        raise BadInput(f"{path.name}: the file is empty")
