"""Word vectors: GloVe, word2vec (text and binary) and fastText's `.vec`.

The usual readers cut a line at its first space and load the whole file. Published files have tokens that hold spaces,
and run to gigabytes, so this one counts the numbers from the right and streams.
"""

import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordsight.errors import BadInput
from wordsight.formats.layouts import number
from wordsight.formats.text import fault, open_bytes, read_lines

Entry = tuple[str, NDArray[np.float32]]

MAX_DIMENSIONS = 16_384
_MAX_TOKEN_BYTES = 4096
_HEADER = re.compile(r"\s*(\d{1,12})[ \t]+(\d{1,12})\s*")
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")


def read_vectors(path: Path) -> Iterator[Entry]:
    """Each token, exactly as written, and its vector. The content tells the format, not the name."""
    with open_bytes(path) as stream:
        first = stream.readline(100)
        if first.startswith(_FASTTEXT_MODEL):
            raise BadInput(f"{path.name}: this is a whole fastText model; use the .vec file published with it")
        if first.startswith(b"\x80"):
            raise BadInput(f"{path.name}: this is a pickle, which is never loaded; save it in word2vec's format")
        header = _HEADER.fullmatch(first.decode("latin-1"))
        if header and not _is_text(stream.peek(4096)[:4096]):
            yield from _binary(path, stream, int(header[1]), _dimensions(path, int(header[2])))
            return
    yield from _text(path)


def _is_text(start: bytes) -> bool:
    """Whether what follows the first token is numbers in writing. Raw floats almost never look so for long."""
    return re.match(rb"[^\n\0]*?([ \t]+[-+]?[\d.][\d.,eE+-]*){2}[^\n\0-\x08]*(\n|$)", start.lstrip()) is not None


def _dimensions(path: Path, dimensions: int) -> int:
    if not 2 <= dimensions <= MAX_DIMENSIONS:
        raise fault(path, 1, f"expected a word and 2 to {MAX_DIMENSIONS:,} numbers a line, found {dimensions}")
    return dimensions


def _text(path: Path) -> Iterator[Entry]:
    lines = ((line, text.replace("\t", " ").rstrip(" ")) for line, text in read_lines(path) if text.strip())
    head = list(islice(lines, 5))
    if not head:
        raise BadInput(f"{path.name}: the file is empty")
    if header := _HEADER.fullmatch(head[0][1]):
        expected, dimensions = int(header[1]), _dimensions(path, int(header[2]))
        del head[0]
    else:
        expected, dimensions = None, _dimensions(path, _trailing_numbers(head[0][1]))
    count = 0
    for line, text in chain(head, lines):
        token, *values = text.rsplit(" ", dimensions)
        try:
            vector = np.array(values, dtype=np.float64)
        except ValueError:
            vector = np.empty(0)
        # `at 5 0.1 0.2` may be the token `at 5` or a number too many. Tokens do not end in a space and a fraction.
        if len(vector) != dimensions or (" " in token and re.search(r" -?\d*\.\d+(e-?\d+)?$", token)):
            raise fault(path, line, f"expected a word and {dimensions} numbers, found {_trailing_numbers(text)}")
        if not np.abs(vector).max() <= np.finfo(np.float32).max:
            raise fault(path, line, "a value is not a finite number")
        count += 1
        yield token, vector.astype(np.float32)
    if expected not in (None, count):
        raise fault(path, 1, f"the header promises {expected:,} words and the file has {count:,}; is it cut short?")


def _trailing_numbers(text: str) -> int:
    values = text.split(" ")[:0:-1]
    return next((at for at, value in enumerate(values) if "," in value or number(value) is None), len(values))


def _binary(path: Path, stream: io.BufferedReader, count: int, dimensions: int) -> Iterator[Entry]:
    size = 4 * dimensions
    buffer, start = b"", 0
    for index in range(1, count + 1):
        if len(buffer) - start < _MAX_TOKEN_BYTES + size:
            buffer, start = buffer[start:] + stream.read(1 << 20), 0
        space = buffer.find(b" ", start, start + _MAX_TOKEN_BYTES)
        if space < 0 or space + 1 + size > len(buffer):
            raise BadInput(f"{path.name}: word {index:,} of {count:,} is missing; the file is damaged or cut short")
        # The word2vec tool cuts long words at a byte count, in the middle of a character if need be.
        token = buffer[start:space].lstrip(b"\n").decode(errors="replace")
        vector = np.frombuffer(buffer, "<f4", dimensions, space + 1).astype(np.float32)
        if not np.isfinite(vector).all():
            raise BadInput(f"{path.name}: word {index:,} ({token[:40]!r}) has a value that is not a finite number")
        start = space + 1 + size
        yield token, vector
    if (buffer[start:] + stream.read(100)).strip():
        raise BadInput(f"{path.name}: more follows the {count:,} words of the header; does a token hold a space?")
