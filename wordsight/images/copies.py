"""Uploads and exports that hold a copy of an image, or its features, and so must go when it is deleted."""

import hashlib
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from wordsight.errors import BadInput, NotFound
from wordsight.formats.archives import archive_images, is_archive
from wordsight.settings import Settings
from wordsight.store import files, tables
from wordsight.store.store import Store

_PREFIX_DIGITS = 16


def images_by_file(store: Store) -> dict[str, NDArray[np.uint64]]:
    """For each file that holds images, the first 64 bits of their ids. A file is read for this only once."""
    file = tables.files.c
    for row in store.db.all(select(file.id).where(file.image_prefixes.is_(None), ~file.withdrawn)):
        with suppress(NotFound), tempfile.TemporaryDirectory(prefix="wordsight-") as scratch:
            path = files.local_path(store, files.describe(store, row.id), Path(scratch))
            prefixes = _prefixes(_images_in(path, store.settings)).tobytes()
            with store.db.write() as connection:
                connection.execute(tables.files.update().where(file.id == row.id).values(image_prefixes=prefixes))
    rows = store.db.all(select(file.id, file.image_prefixes).where(file.image_prefixes != b"", ~file.withdrawn))
    return {row.id: np.frombuffer(row.image_prefixes, "<u8") for row in rows}


def holding(by_file: dict[str, NDArray[np.uint64]], image_ids: Collection[str]) -> list[str]:
    """Those of the files that hold any of these images."""
    wanted = _prefixes(image_ids)
    return [
        file_id
        for file_id, held in by_file.items()
        if (held[np.searchsorted(held, wanted).clip(max=len(held) - 1)] == wanted).any()
    ]


def exported_ids(path: Path) -> Iterator[list[str]]:
    """The image ids of an export, in batches. Any other Parquet file has none."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as table:
        if b"wordsight" in (table.schema_arrow.metadata or {}) and "id" in table.schema_arrow.names:
            yield from (batch["id"].to_pylist() for batch in table.iter_batches(columns=["id"]))


def _prefixes(image_ids: Iterable[str]) -> NDArray[np.uint64]:
    return np.unique(np.fromiter((int(image_id[:_PREFIX_DIGITS], 16) for image_id in image_ids), "<u8"))


def _images_in(path: Path, settings: Settings) -> Iterator[str]:
    """Of a damaged file, what can be read: a job could take no more from it."""
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1"
        file.seek(0)
        with suppress(BadInput, ValueError, TypeError):
            if is_parquet:
                yield from (f"{int(image_id, 16):064x}" for batch in exported_ids(path) for image_id in batch)
            elif is_archive(path):
                contents = (content for _, content in archive_images(path, settings) if isinstance(content, bytes))
                yield from (hashlib.sha256(content).hexdigest() for content in contents)
            else:
                yield hashlib.file_digest(file, "sha256").hexdigest()
