"""Copying a whole store, while it runs, into an empty one: between embedded and cluster mode, or as a backup."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, func, select

from wordsight.errors import Conflict, NotFound, WordsightError
from wordsight.store import identity, ledger, tables
from wordsight.store.objects import IO_THREADS, exists
from wordsight.store.sql import PAGE, upsert
from wordsight.store.store import Store

_NOT_COPIED = (tables.state, tables.loose_objects, tables.workers)
"""They describe one running store, not its data."""
_TABLES = [table for table in tables.metadata.sorted_tables if table not in _NOT_COPIED]


@dataclass
class Copied:
    objects: int = 0
    rows: int = 0
    missing: list[str] = field(default_factory=list)
    """Objects that the source's database points at, and that the source itself has lost."""


def holds_data(store: Store) -> bool:
    """A key is not data: `serve` makes one at its first start."""
    return any(store.db.first(select(table)) for table in _TABLES if table is not tables.api_keys)


def copy_store(source: Store, target: Store, progress: Callable[[Copied], None] = lambda _: None) -> Copied:
    """Objects go first and are not copied twice, so a copy that was stopped goes on. The rows then commit at once."""
    if holds_data(target):
        raise Conflict("The store to copy into is not empty. Name a new database, or a new folder.")
    with target.db.write() as connection:
        mark = upsert(connection, tables.state).values(name=identity.UNFINISHED_COPY, value=source.id)
        connection.execute(mark.on_conflict_do_nothing())
    while True:
        copied = Copied()
        with _snapshot(source) as snapshot:
            for keys in _object_keys(snapshot):
                copied.missing += _copy_objects(source, target, keys)
                copied.objects += len(keys)
                progress(copied)
            # An object that was deleted or compacted since the snapshot began calls for a later snapshot.
            if all(_is_pointed_at(source, key) for key in copied.missing):
                with target.db.write() as connection:
                    for keys in _object_keys(snapshot):
                        ledger.keep(connection, keys)
                    for table in _TABLES:
                        copied.rows += _copy_rows(snapshot, connection, table)
                        progress(copied)
                    connection.execute(tables.state.delete().filter_by(name=identity.UNFINISHED_COPY))
                return copied


@contextmanager
def _snapshot(store: Store) -> Iterator[Connection]:
    """A connection that sees the database as it is now, and holds up no writer."""
    with store.db.read() as connection:
        if not store.db.is_embedded:
            connection.execution_options(isolation_level="REPEATABLE READ")
        with connection.begin():
            if store.db.is_embedded:
                connection.exec_driver_sql("BEGIN")
            yield connection


def _object_keys(snapshot: Connection) -> Iterator[Sequence[str]]:
    for column in identity.KEY_COLUMNS.values():
        query = identity.select_keys(column).execution_options(yield_per=256)
        yield from snapshot.scalars(query).partitions()


def _is_pointed_at(store: Store, key: str) -> bool:
    return any(store.db.first(select(column).where(column == key)) for column in identity.KEY_COLUMNS.values())


def _copy_objects(source: Store, target: Store, keys: Sequence[str]) -> list[str]:
    """Returns the keys that the source lacks."""
    ledger.enter(target, keys)
    with ThreadPoolExecutor(IO_THREADS) as pool:
        arrived = pool.map(partial(_copy_object, source, target), keys)
        return [key for key, has_arrived in zip(keys, arrived, strict=True) if not has_arrived]


def _copy_object(source: Store, target: Store, key: str) -> bool:
    if exists(target.objects, key):
        return True
    sent, received = hashlib.sha256(), hashlib.sha256()
    with tempfile.NamedTemporaryFile(prefix="wordsight-") as file:
        try:
            for block in source.objects.stream(key):
                sent.update(block)
                file.write(block)
        except NotFound:
            return False
        file.flush()
        target.objects.put_file(key, Path(file.name))
    for block in target.objects.stream(key):
        received.update(block)
    if sent.digest() != received.digest():
        target.objects.delete([key])
        raise WordsightError(f"{key} read back from {target.objects} with other bytes than were written.")
    return True


def _copy_rows(snapshot: Connection, target: Connection, table: Table) -> int:
    expected, count = sum(map(_checksum, _pages(target, table))), 0
    for page in _pages(snapshot, table):
        target.execute(table.insert(), page)
        expected, count = expected + _checksum(page), count + len(page)
    if sum(map(_checksum, _pages(target, table))) != expected:
        raise WordsightError(f"The table {table.name} read back with other rows than were written. Nothing was kept.")
    if count and target.dialect.name == "postgresql" and (serial := table.autoincrement_column) is not None:
        target.execute(select(func.setval(func.pg_get_serial_sequence(table.name, serial.name), func.max(serial))))
    return count


def _pages(connection: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    for page in connection.execute(select(table).execution_options(yield_per=PAGE)).mappings().partitions():
        yield [dict(row) for row in page]


def _checksum(rows: list[dict[str, Any]]) -> int:
    """A sum, so that the order of the rows does not matter."""
    texts = (json.dumps(row, sort_keys=True, default=bytes.hex) for row in rows)
    return sum(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) for text in texts)
