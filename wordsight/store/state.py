"""Single named values that all processes share."""

import secrets

from sqlalchemy import Connection, select

from wordsight.store.sql import upsert
from wordsight.store.store import Store
from wordsight.store.tables import state


def _load(store: Store) -> dict[str, str]:
    return {row.name: row.value for row in store.db.all(select(state))}


def secret(store: Store, name: str) -> str:
    """A random value, made at first use and the same for every process after that."""
    if name not in store.recent(_load):
        with store.db.write() as connection:
            connection.execute(
                upsert(connection, state).values(name=name, value=secrets.token_hex(32)).on_conflict_do_nothing()
            )
        store.forget(_load)
    return store.recent(_load)[name]


def last_write(store: Store, version_id: int) -> str | None:
    """Changes whenever labels or text are stored for this feature version, so that their absence can be cached."""
    return store.recent(_load).get(f"written:{version_id}")


def record_write(store: Store, connection: Connection, version_id: int) -> None:
    insert = upsert(connection, state).values(name=f"written:{version_id}", value=secrets.token_hex(8))
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": insert.excluded.value}))
    store.forget(_load)


def generation(store: Store) -> str:
    """Changes whenever images are deleted. Part of the cache key of anything read from an image."""
    return secret(store, "generation")[:12]


def next_generation(connection: Connection) -> None:
    connection.execute(state.delete().where(state.c.name == "generation"))
