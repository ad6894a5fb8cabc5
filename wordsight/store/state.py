"""Single named values that all processes share."""

import secrets
from collections.abc import Iterable

from sqlalchemy import Connection, select

from wordsight.store.sql import upsert
from wordsight.store.store import Store
from wordsight.store.tables import state

_GROUP = "deleted in group "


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
    _renew(connection, f"written:{version_id}")
    store.forget(_load)


def cache_namespace(store: Store) -> str:
    """Keeps this store's entries apart from another's in a cache that they share."""
    return secret(store, "cache")[:12]


def group_of(image_id: str) -> str:
    """One of 256. A deletion outdates what is cached for its image's group, so no list of deleted images is kept."""
    return image_id[:2]


def generation(store: Store) -> str:
    """Changes whenever any image is deleted. Part of the cache key of results that may read any image."""
    return secret(store, "generation")[:12]


def image_generations(store: Store, image_ids: Iterable[str]) -> list[str]:
    """For each image, a value that changes when it is deleted. Part of the cache key of anything read from it."""
    namespace, values = cache_namespace(store), store.recent(_load)
    return [namespace + values.get(_GROUP + group_of(image_id), "") for image_id in image_ids]


def next_generation(connection: Connection, image_ids: Iterable[str]) -> None:
    """Call it when these images, or any of their names or values, are removed or replaced."""
    connection.execute(state.delete().where(state.c.name == "generation"))
    for group in sorted({group_of(image_id) for image_id in image_ids}):
        _renew(connection, _GROUP + group)


def _renew(connection: Connection, name: str) -> None:
    insert = upsert(connection, state).values(name=name, value=secrets.token_hex(8))
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": insert.excluded.value}))
