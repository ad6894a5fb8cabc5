"""Tables that list images by path or URL, and plain lists of either."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from wordsight.errors import BadInput
from wordsight.formats.layouts import Columns, Guess
from wordsight.formats.tables import Row, Table, read_table
from wordsight.formats.text import tidy
from wordsight_client.folders import IMAGE_SUFFIXES, is_stray

_URL = re.compile(r"https?://", re.IGNORECASE)
_FILE_URL = re.compile(r"^file:(//(localhost)?)?(?=/(?!/))", re.IGNORECASE)
# Image hosts put commas in URLs, so a comma alone does not make a list a table.
_SECOND_COLUMN = re.compile(rf'({"|".join(map(re.escape, IMAGE_SUFFIXES))})"?[,;]|^"?[^:/]*[,;]"?https?://', re.I)
_URL_NAMES = ("imageurl", "imgurl", "photoimageurl", "originalurl", "downloadurl", "url", "urls", "link", "uri")
_PATH_NAMES = ("path", "imagepath", "imgpath", "filepath")
_UNNAMED = re.compile(r"column\d+")
_OWN_FIELDS = ("id", "licence", "attribution")


class ManifestRow(NamedTuple):
    """A row as written. One with neither a path nor a URL is still given, so that it can fail by its line."""

    line: int
    path: str
    url: str
    id: str | None
    """This and the next fields are None if the table has no such column."""
    licence: str | None
    attribution: str | None
    page: str | None
    is_users_id: bool
    """Whether `id` comes from the column named so, or chosen. One like `key` may only number a file's own rows."""
    cells: dict[str, Any]
    """The other columns, typed."""


def _guess(rows: list[list[str]]) -> Guess:
    columns = list(enumerate(zip(*rows, strict=False)))
    urls = [at for at, cells in columns if any(map(_URL.match, cells))]
    paths = [at for at, cells in columns if any(cell.lower().endswith(IMAGE_SUFFIXES) for cell in cells)]
    if len(found := urls or paths) != 1:
        return None
    has_header = not re.search(r"[./:]", rows[0][found[0]])
    named = _COLUMNS.chosen(rows[0][found[0]]).positions(rows[0]) if has_header else None
    return (named or {}) | dict.fromkeys(("image", "url") if urls else ("image",), found[0]), has_header


def _whole_lines(path: Path, lines: list[str]) -> bool:
    if any(map(_SECOND_COLUMN.search, lines)) and all(re.search("[,;]", line) for line in lines):
        return False
    return 2 * sum("\t" in line for line in lines) <= len(lines)


PDF_ADVICE = (
    "PDFs are not stored: get their words with `wordsight read`, or save their pages as images and ingest those."
)
_COLUMNS = Columns(
    required={"image": (*_PATH_NAMES, *_URL_NAMES)},
    optional={
        "url": _URL_NAMES,
        "id": ("id", "externalid", "imageid", "photoid", "key", "uid", "sampleid", "name", "filename"),
        "licence": ("licence", "license", "licencename", "licensename", "licenceurl", "licenseurl"),
        "attribution": ("attribution", "credit", "author", "creator", "artist", "photographer"),
        "page": ("page", "pageurl", "sourceurl", "source", "originallandingurl", "foreignlandingurl", "photourl"),
    },
    guess=_guess,
    whole_lines=_whole_lines,
    complaint="a path or url column is needed, and there is none",
    advice="give that name to the column that says where each image is",
)


def read_manifest(path: Path, id_column: str | None = None) -> Iterator[ManifestRow]:
    if path.suffix.lower() == ".pdf":
        raise BadInput(f"{path.name} is a PDF. {PDF_ADVICE}")
    table = read_table(
        path, replace(_COLUMNS, optional={**_COLUMNS.optional, "id": [id_column]}) if id_column else _COLUMNS
    )
    fields = table.fields
    if id_column and "id" not in fields:
        raise BadInput(f"{path.name}: no column is named {id_column!r}. There are: {', '.join(table.names[:50])}.")
    has_paths = fields["image"] != fields.get("url")
    is_users_id = bool(id_column) or fields.get("id", "").lower() in ("id", "external_id")
    # Beside a path, `name` is more likely a product's than its id, and `page` or `source` no address.
    unsure = {"page", *["id"] * (fields.get("id", "").lower() in ("name", "filename") and not id_column)}
    used = [field for field in fields if not (has_paths and field in unsure)]
    consumed = {fields[field] for field in used if field in ("image", "url") or fields[field].lower() in _OWN_FIELDS}
    kept = [name for name in table.names if name not in consumed]
    for row in _typed_rows(table) if kept else table:
        image, url = row.values["image"], row.values.get("url", "")
        if _URL.match(image) or not has_paths:
            image, url = "", image
        if _FILE_URL.match(image or url):
            image, url = unquote(_FILE_URL.sub("", image or url)), url if image else ""
        if not url.startswith("#"):
            texts = (tidy(row.values[field]) if field in used else None for field in (*_OWN_FIELDS, "page"))
            cells = {
                name: row.cells[name] for name in kept if row.cells[name] is not None or not _UNNAMED.fullmatch(name)
            }
            written = image.replace("\\", "/").removeprefix("./")
            yield ManifestRow(row.line, written, url, *texts, is_users_id, cells)  # type: ignore[call-arg, arg-type]


def _typed_rows(table: Table) -> Iterator[Row]:
    from wordsight.formats.column_types import typed

    return typed(table)[1]


def bundled_name(path: str) -> str:
    """A listed file's name in a folder that is uploaded with its table. One from outside the folder gets a new name."""
    if PureWindowsPath(path).anchor or ".." in path.split("/") or is_stray(path):
        return f"outside/{hashlib.sha256(path.encode(errors='surrogatepass')).hexdigest()}{PurePosixPath(path).suffix}"
    return path
