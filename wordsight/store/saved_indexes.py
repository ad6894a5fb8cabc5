"""Search indexes in the object store, so that a new process need not read every vector again. One object each."""

import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from wordsight.errors import NotFound
from wordsight.store import ledger, shards
from wordsight.store.sql import upsert
from wordsight.store.store import Store
from wordsight.store.tables import search_indexes


def find(store: Store, collection_id: int, version_id: int) -> Any:
    """Its row of `search_indexes`, or None."""
    return store.db.first(select(search_indexes).filter_by(collection_id=collection_id, version_id=version_id))


def parts(store: Store, saved: Any) -> Iterator[bytes]:
    """Raises NotFound at one that is missing or damaged."""
    for place in (shards.Place(saved.key, *where) for where in saved.parts):
        if (part := shards.read(store.objects, [place]).get(place)) is None:
            raise NotFound(f"The index {saved.key} is missing or damaged.")
        yield part


def save(store: Store, columns: dict[str, int], contents: Iterable[bytes]) -> list[str]:
    """Put an index in place of any earlier one, and return the keys to purge."""
    (key,) = ledger.reserve(store, [f"indexes/{columns['version_id']}/index"])
    places = []
    with tempfile.NamedTemporaryFile(prefix="wordsight-") as file:
        for part in contents:
            places.append((file.tell(), file.write(part), zlib.crc32(part)))
        file.flush()
        store.objects.put_file(key, Path(file.name))
    with store.db.write() as connection:
        released = remove_rows(connection, *(column == columns[column.name] for column in search_indexes.primary_key))
        insert = upsert(connection, search_indexes).values(key=key, parts=places, **columns).on_conflict_do_nothing()
        if connection.execute(insert).rowcount:
            ledger.keep(connection, [key])
            return released
        ledger.release(connection, [key])  # Another process saved one at the same moment.
        return [*released, key]


def remove_rows(connection: Connection, *which: ColumnElement[bool]) -> list[str]:
    """Returns the keys of their objects, to purge."""
    keys = list(connection.scalars(search_indexes.delete().where(*which).returning(search_indexes.c.key)))
    ledger.release(connection, keys)
    return keys
