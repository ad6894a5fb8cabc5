"""The record of objects that no row points at. Wordsight deletes an object only by way of this table.

An object is entered as `writing` before it is written, and leaves the table in the transaction that adds its row. It
is entered as `released` in the transaction that removes its row, and leaves the table once it has been deleted.
"""

import secrets
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select

from wordsight.errors import Unavailable
from wordsight.store.identity import key_tag
from wordsight.store.sql import PAGE, batched, now, upsert
from wordsight.store.store import Store
from wordsight.store.tables import loose_objects as table


class KeyReleased(Unavailable):
    """An object was released before its writer could add its row."""


def reserve(store: Store, prefixes: Sequence[str]) -> list[str]:
    """Keys to write objects under. None is ever used twice, so a late delete cannot remove what was written again."""
    keys = [f"{prefix}-{secrets.token_hex(6)}{key_tag(store.id)}" for prefix in prefixes]
    enter(store, keys)
    return keys


def enter(store: Store, keys: Collection[str]) -> None:
    """Record that these keys are about to be written."""
    if keys:
        with store.db.write() as connection:
            _set_state(connection, keys, "writing")


def keep(connection: Connection, keys: Collection[str]) -> None:
    """Call in the transaction that adds the rows which point at these reserved keys."""
    for batch in batched(keys):
        kept = connection.execute(table.delete().where(table.c.key.in_(batch), table.c.state == "writing"))
        if kept.rowcount < len(batch):
            raise KeyReleased("`compact` took an object that was being written for an orphan. Try again.")


def release(connection: Connection, keys: Collection[str]) -> None:
    """Call in the transaction that removes the rows which point at these keys, then `purge` them."""
    if keys:
        _set_state(connection, keys, "released")


def discard(store: Store, keys: Collection[str]) -> None:
    """Delete what was written under these reserved keys, which no row will point at."""
    with store.db.write() as connection:
        release(connection, keys)
    purge(store, keys)


def unfinished(connection: Connection, folder: str, names: Collection[str]) -> list[str]:
    """The keys that are being written, or were abandoned, in a folder for these names."""
    query = select(table.c.key).where(table.c.state == "writing", table.c.key.startswith(f"{folder}/"))
    return [key for key in connection.scalars(query) if key.rpartition("/")[2].partition("-")[0] in names]


def _set_state(connection: Connection, keys: Collection[str], state: str) -> None:
    insert = upsert(connection, table).on_conflict_do_update(
        index_elements=["key"], set_={"state": state, "created_at": now()}
    )
    connection.execute(insert, [{"key": key, "state": state} for key in sorted(keys)])


def release_abandoned(store: Store, older_than_s: float) -> None:
    """Release what a process set out to write, and was killed before it added the row."""
    with store.db.write() as connection:
        connection.execute(table.update().where(table.c.created_at <= now() - older_than_s).values(state="released"))


def purge(store: Store, keys: Collection[str] | None = None) -> int:
    """Delete these released objects, or all that there are, and count them."""
    released = select(table.c.key).where(table.c.state == "released")
    queries = [released] if keys is None else [released.where(table.c.key.in_(batch)) for batch in batched(keys)]
    count = 0
    for query in queries:
        while page := [row.key for row in store.db.all(query.limit(PAGE))]:
            store.objects.delete(page)
            with store.db.write() as connection:
                connection.execute(table.delete().where(table.c.key.in_(page)))
            count += len(page)
    return count
