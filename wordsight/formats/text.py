"""How a user's file becomes bytes, text and numbered lines."""

import bz2
import gzip
import io
import json
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from wordsight.errors import BadInput, TooLarge
from wordsight.schemas.base import MAX_TEXT_CHARS
from wordsight_client.folders import is_stray

MAX_LINE_CHARS = 4_000_000
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError, UnicodeError)

_DECOMPRESSORS: dict[tuple[bytes, ...], Any] = {
    (b"\x1f\x8b",): gzip.open,
    (b"\xfd7zXZ\0",): lzma.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
}


class Line(NamedTuple):
    number: int
    text: str


def fault(path: Path, line: int, cause: str) -> BadInput:
    return BadInput(f"{path.name}, line {line}: {cause}")


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """A file's content, unpacked if it is gzip, bzip2, xz or a zip of one file, whatever its name says."""
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(path.open("rb"))
            head = stream.peek(16)
            for magic, decompress in _DECOMPRESSORS.items():
                if head.startswith(magic):
                    stream = io.BufferedReader(stack.enter_context(decompress(stream)), 1 << 16)
            if head.startswith(b"PK\3\4"):
                member: Any = stack.enter_context(_only_member(path, stack.enter_context(zipfile.ZipFile(stream))))
                stream = io.BufferedReader(member, 1 << 16)
            yield stream
    except READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or f"the file is damaged or cut short ({error})"
        raise BadInput(f"{path.name}: {cause}") from None


def _only_member(path: Path, archive: zipfile.ZipFile) -> IO[bytes]:
    members = [info for info in archive.infolist() if not info.filename.endswith("/") and not is_stray(info.filename)]
    names = [member.filename for member in members]
    if len(members) != 1:
        raise BadInput(f"{path.name}: the zip holds {len(names)} files ({', '.join(names[:5])}); unpack the one to use")
    if members[0].flag_bits & 1:
        raise BadInput(f"{path.name}: the zip has a password; unpack it first")
    return archive.open(members[0])


@contextmanager
def open_text(path: Path) -> Iterator[io.TextIOWrapper]:
    """UTF-8, or what the byte-order mark says, with any kind of line end."""
    with open_bytes(path) as stream, io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4))) as text:
        yield text


def read_lines(path: Path) -> Iterator[Line]:
    """Every line, blank ones too, without its line end."""
    number = 0
    with open_text(path) as text:
        try:
            while line := text.readline(MAX_LINE_CHARS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARS:
                    raise TooLarge(f"{path.name}, line {number}: longer than {MAX_LINE_CHARS:,} characters")
                # Files joined with `cat` keep a byte-order mark at each joint.
                yield Line(number, line.removesuffix("\n").removeprefix("\ufeff"))
        except UnicodeDecodeError as error:
            number += 1 + error.object.count(b"\n", 0, error.start)
            raise fault(path, number, "this is not UTF-8 text; save the file as UTF-8") from None


def content_lines(path: Path) -> Iterator[Line]:
    """The lines from the first that is not blank, without padding NULs or a Markdown code fence round them."""
    started = fenced = False
    for line in read_lines(path):
        if not started and re.fullmatch(r"```\w*\s*", line.text):
            fenced = True
        elif (started or line.text.strip()) and not (fenced and line.text.strip() == "```"):
            started = True
            yield line._replace(text=line.text.replace("\0", "")) if "\0" in line.text else line
    if not started:
        raise BadInput(f"{path.name}: the file is empty")


def tidy(text: str) -> str:
    """Trimmed, with composed accents and ordinary spaces."""
    return unicodedata.normalize("NFC", text.replace("\0", "").replace("\N{NO-BREAK SPACE}", " ").strip())


def checked_text(path: Path, line: int, field: str, text: str) -> str:
    """A word or sentence as the scorers take it: tidy, and neither blank nor too long."""
    if not (text := tidy(text)):
        raise fault(path, line, f"{field} is blank")
    if len(text) > MAX_TEXT_CHARS:
        raise TooLarge(f"{path.name}, line {line}: {field} is longer than {MAX_TEXT_CHARS:,} characters")
    return text
