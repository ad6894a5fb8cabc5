"""Data files that jobs read and write."""

import hashlib
import re
from dataclasses import dataclass, fields
from pathlib import Path, PurePosixPath

from sqlalchemy import ColumnElement, Connection, select

from wordsight.errors import NotFound
from wordsight.store import ledger
from wordsight.store.objects import FolderObjects
from wordsight.store.sql import now, storable, upsert
from wordsight.store.store import Store
from wordsight.store.tables import files
from wordsight.store.uses import is_in_use


@dataclass(frozen=True)
class File:
    id: str
    name: str
    """Kept because readers go by its ending, and errors name it."""
    key: str
    size: int
    is_folder: bool
    """A tar archive that stands for a folder."""
    withdrawn: bool
    """It holds a deleted image. The unfinished job that reads it still may; nobody else."""


def is_id(reference: str) -> bool:
    return re.fullmatch(r"file-[0-9a-f]{32}", reference) is not None


def save(store: Store, path: Path, name: str, *, is_folder: bool = False, maker: str = "") -> str:
    """Store a file. The same bytes under the same name, from the same `maker`, always get the same id."""
    name = PurePosixPath(storable(name).replace("\\", "/")).name[-60:].lstrip(".") or "file"
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(f"{name}/{is_folder}/{maker}/".encode()))
    file_id = f"file-{digest.hexdigest()[:32]}"
    with store.db.write() as connection:
        if connection.execute(
            files.update().where(files.c.id == file_id).values(created_at=now(), withdrawn=False, image_prefixes=None)
        ).rowcount:
            return file_id
    (key,) = ledger.reserve(store, [f"files/{file_id}"])
    store.objects.put_file(key, path)
    row = {"id": file_id, "name": name, "key": key, "size": path.stat().st_size, "is_folder": is_folder}
    with store.db.write() as connection:
        if connection.execute(
            upsert(connection, files).values(row).on_conflict_do_nothing().returning(files.c.id)
        ).first():
            ledger.keep(connection, [key])
    return file_id


def describe(store: Store, file_id: str, *, even_withdrawn: bool = False) -> File:
    query = select(*(files.c[field.name] for field in fields(File))).where(files.c.id == file_id)
    if is_id(file_id) and (row := store.db.first(query)) and (even_withdrawn or not row.withdrawn):
        return File(*row)
    raise NotFound(
        f"There is no file {file_id}. Upload it to /v1/files first. A file is removed when it is old, and when an "
        "image that it holds is deleted."
    )


def download(store: Store, file: File, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / file.name
    with path.open("wb") as target:
        target.writelines(store.objects.stream(file.key))
    return path


def local_path(store: Store, file: File, folder: Path) -> Path:
    """The file under its own name in `folder`, only to be read. It takes no space if the objects are on this disk."""
    if not isinstance(store.objects, FolderObjects):
        return download(store, file, folder)
    store.objects.get(file.key, 0, 1)  # Raises if it is missing.
    (folder / file.name).symlink_to(store.objects.root / file.key)
    return folder / file.name


def delete(store: Store, file: File) -> None:
    with store.db.write() as connection:
        keys = remove_rows(connection, files.c.id == file.id)
    ledger.purge(store, keys)


def withdraw(connection: Connection, file_ids: list[str]) -> list[str]:
    """Put files out of reach, and return the keys of those that can be purged now."""
    if not file_ids:
        return []
    connection.execute(files.update().where(files.c.id.in_(file_ids)).values(withdrawn=True))
    return remove_rows(connection, files.c.id.in_(file_ids) & ~is_in_use(files.c.id))


def remove_rows(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    """Returns the keys of their objects, to purge."""
    keys = list(connection.scalars(files.delete().where(which).returning(files.c.key)))
    ledger.release(connection, keys)
    return keys
