"""Lists of image URLs: one a line, or a column of a table."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wordsight.formats.layouts import Columns, Guess
from wordsight.formats.tables import read_table
from wordsight.formats.text import tidy
from wordsight_client.folders import IMAGE_SUFFIXES

_URL = re.compile(r"https?://", re.IGNORECASE)
# Image hosts put commas in URLs, so a comma alone does not make a list a table.
_SECOND_COLUMN = re.compile(rf'({"|".join(map(re.escape, IMAGE_SUFFIXES))})"?[,;]|^"?[^:/]*[,;]"?https?://', re.I)


class Link(NamedTuple):
    """A row as written. A row without a usable URL is still given, so that it can fail by its line."""

    line: int
    url: str
    id: str | None = None
    licence: str | None = None
    attribution: str | None = None
    page: str | None = None


def _guess(rows: list[list[str]]) -> Guess:
    columns = [at for at, cells in enumerate(zip(*rows, strict=False)) if any(map(_URL.match, cells))]
    if len(columns) != 1:
        return None
    first = rows[0][columns[0]]
    return {"url": columns[0]}, not re.search(r"[./:]", first)


def _whole_lines(path: Path, lines: list[str]) -> bool:
    if any(map(_SECOND_COLUMN.search, lines)) and all(re.search("[,;]", line) for line in lines):
        return False
    return 2 * sum("\t" in line for line in lines) <= len(lines)


_COLUMNS = Columns(
    required={
        "url": ("imageurl", "imgurl", "photoimageurl", "originalurl", "downloadurl", "url", "urls", "link", "uri")
    },
    optional={
        "id": ("id", "imageid", "photoid", "key", "uid", "sampleid", "name", "filename"),
        "licence": ("licence", "license", "licencename", "licensename", "licenceurl", "licenseurl"),
        "attribution": ("attribution", "credit", "author", "creator", "artist", "photographer"),
        "page": ("page", "pageurl", "sourceurl", "source", "originallandingurl", "foreignlandingurl", "photourl"),
    },
    guess=_guess,
    whole_lines=_whole_lines,
)


def read_urls(path: Path) -> Iterator[Link]:
    for row in read_table(path, _COLUMNS):
        url = row.values.pop("url")
        if not url.startswith("#"):
            yield Link(row.line, url, **{field: tidy(value) for field, value in row.values.items() if value})
