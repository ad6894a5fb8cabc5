"""Data files that jobs read and write."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sqlalchemy import select

from wordsight.errors import NotFound
from wordsight.store.objects import fresh_key
from wordsight.store.sql import now, storable, upsert
from wordsight.store.store import Store
from wordsight.store.tables import files


@dataclass(frozen=True)
class File:
    id: str
    name: str
    """Kept because readers go by its ending, and errors name it."""
    key: str
    size: int
    is_folder: bool
    """A tar archive that stands for a folder."""


def is_id(reference: str) -> bool:
    return re.fullmatch(r"file-[0-9a-f]{32}", reference) is not None


def save(store: Store, path: Path, name: str, *, is_folder: bool = False, maker: str = "") -> str:
    """Store a file. The same bytes under the same name, from the same `maker`, always get the same id."""
    name = PurePosixPath(storable(name).replace("\\", "/")).name[-60:].lstrip(".") or "file"
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(f"{name}/{is_folder}/{maker}/".encode()))
    file_id = f"file-{digest.hexdigest()[:32]}"
    with store.db.write() as connection:
        if connection.execute(files.update().where(files.c.id == file_id).values(created_at=now())).rowcount:
            return file_id
    key = fresh_key(f"files/{file_id}")
    store.objects.put_file(key, path)
    row = {"id": file_id, "name": name, "key": key, "size": path.stat().st_size, "is_folder": is_folder}
    with store.db.write() as connection:
        connection.execute(upsert(connection, files).values(row).on_conflict_do_nothing())
    return file_id


def describe(store: Store, file_id: str) -> File:
    if is_id(file_id) and (row := store.db.first(select(files).where(files.c.id == file_id))):
        return File(row.id, row.name, row.key, row.size, row.is_folder)
    raise NotFound(f"There is no file {file_id}. Upload it to /v1/files first.")


def download(store: Store, file: File, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / file.name
    with path.open("wb") as target:
        target.writelines(store.objects.stream(file.key))
    return path


def delete(store: Store, file: File) -> None:
    with store.db.write() as connection:
        connection.execute(files.delete().where(files.c.id == file.id))
    store.objects.delete([file.key])
