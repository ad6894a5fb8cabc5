"""The caption, class and JSON files that lie beside an archive's images, as in a WebDataset."""

import re
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic_core import from_json

from wordsight.errors import BadInput
from wordsight.formats.archives import archive_files
from wordsight.settings import Settings

_SUFFIXES = ("json", "cls", "txt")


class Sidecars:
    """They may come before or after their images, so they are read first, and wait on disk."""

    def __init__(self, archive: Path, settings: Settings) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("CREATE TABLE files (stem TEXT, suffix TEXT, content BLOB)")
        self._count = 0
        # Whoever reads the images meets the same fault, after the images that come before it.
        with suppress(BadInput):
            for name, content in archive_files(archive, settings, lambda name: _split(name)[1] in _SUFFIXES):
                if isinstance(content, bytes):
                    self._count += self._db.execute(
                        "INSERT INTO files VALUES (?, ?, ?)", (*_split(name), content)
                    ).rowcount
        self._db.execute("CREATE INDEX by_name ON files (stem, suffix)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def cells(self, image_name: str) -> dict[str, Any]:
        """`1.txt` is the `caption` of `1.jpg` and of `1.left.jpg`, `1.cls` their `cls`, and `1.json` has more."""
        cells: dict[str, Any] = {}
        stems = _split(image_name)[0], re.sub(r"\.[^/]*$", "", image_name)
        for suffix in _SUFFIXES if self._count else ():
            if (
                text := next((text for stem in stems if (text := self._take(stem, suffix)) is not None), None)
            ) is not None:
                cells |= {"caption": text} if suffix == "txt" else _parsed(suffix, text)
        return cells

    def _take(self, stem: str, suffix: str) -> str | None:
        """Where shards were joined and a name repeats, each image takes the next file of that name."""
        query = "SELECT rowid, content FROM files WHERE stem = ? AND suffix = ? ORDER BY rowid LIMIT 2"
        found = self._db.execute(query, (stem, suffix)).fetchall()
        if len(found) == 2:
            self._db.execute("DELETE FROM files WHERE rowid = ?", found[0][:1])
        return found[0][1].decode("utf-8-sig", errors="replace").strip() if found else None


def _split(name: str) -> tuple[str, str]:
    stem, _, suffix = name.rpartition(".")
    return stem, suffix.lower()


def _parsed(suffix: str, text: str) -> dict[str, Any]:
    """What is not JSON is kept as text."""
    try:
        value = from_json(text)
    except ValueError:
        value = text
    return value if isinstance(value, dict) else {suffix: value}
