"""Parts of a JSON file that is too large to load."""

import io
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import ijson

from wordsight.errors import BadInput, TooLarge
from wordsight.formats.text import open_text

MAX_DEPTH = 64
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def list_items(path: Path, key: str) -> Iterator[Any]:
    """The items of the list under a top-level key, or of the whole file if the key is empty."""
    return _parse(path, ijson.items, f"{key}.item" if key else "item")


def map_values(path: Path, key: str) -> Iterator[Any]:
    """The values of the object under a top-level key."""
    return (value for _, value in _parse(path, ijson.kvitems, key))


def first_value(path: Path, key: str) -> Any:
    """All that stands under a top-level key, or None. Reading stops there."""
    return next(_parse(path, ijson.items, key), None)


def top_keys(path: Path) -> Iterator[str]:
    return (value for prefix, event, value in _parse(path, ijson.parse) if not prefix and event == "map_key")


def _parse(path: Path, parser: Callable[..., Iterator[Any]], *prefix: str) -> Iterator[Any]:
    with open_text(path) as text:
        try:
            yield from parser(_Shallow(path, text), *prefix, use_float=True)
        except UnicodeError:
            raise BadInput(f"{path.name}: this is not UTF-8 text; save the file as UTF-8") from None
        except ijson.JSONError as error:
            detail = " ".join(str(error).split("\n")[:2]).split()
            raise BadInput(f"{path.name}: not valid JSON, or cut short ({' '.join(detail)[:200]})") from None


class _Shallow:
    """Feeds the parser, and refuses deep nesting first: the parser's memory grows with the square of the depth."""

    def __init__(self, path: Path, text: io.TextIOWrapper) -> None:
        self._path, self._text = path, text
        self._depth = self._in_string = 0

    def read(self, size: int) -> bytes:
        data = self._text.read(size).encode()
        plain = data.replace(b"\\\\", b"")
        if plain.endswith(b"\\"):  # An escape stays in one piece with what it escapes.
            data, plain = data + self._text.read(1).encode(), plain[:-1]
        pieces = plain.replace(b'\\"', b"").translate(None, _NOT_STRUCTURE).split(b'"')
        brackets = b"".join(pieces[self._in_string :: 2])
        depths = list(accumulate((1 if bracket in b"[{" else -1 for bracket in brackets), initial=self._depth))
        if max(depths) > MAX_DEPTH:
            raise TooLarge(f"{self._path.name}: the JSON is nested more than {MAX_DEPTH} deep")
        self._depth, self._in_string = depths[-1], (self._in_string + len(pieces) - 1) % 2
        return data
