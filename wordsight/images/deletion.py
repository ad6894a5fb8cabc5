"""Deleting images and collections. Vectors stop being served at once; `compact` takes them out of their shards."""

from sqlalchemy import ColumnElement, exists, func, select

from wordsight.images import copies
from wordsight.store import counts, files, home, images, ledger, serving, state, tables, versions
from wordsight.store.sql import PAGE, now
from wordsight.store.store import Store
from wordsight.store.tables import collections, features, members


def delete_image(store: Store, image_id: str) -> int:
    """Take an image out of every collection, and so out of the store."""
    if not images.existing(store, [image_id]):
        raise images.no_such_image(image_id)
    return _release(store, members.c.image_id == image_id)


def delete_collection(store: Store, name: str) -> int:
    """Remove a collection, and count the images that went with it because no other holds them."""
    collection_id = images.collection_id(store, name)
    deleted = _release(store, members.c.collection_id == collection_id)
    with store.db.write() as connection:
        refilled = exists().where(members.c.collection_id == collection_id)
        connection.execute(collections.delete().where(collections.c.id == collection_id, ~refilled))
    return deleted


def prune_history(store: Store, name: str, until: float | None) -> int:
    """Forget a collection's earlier rows, and count the images that went because nothing else held them."""
    collection_id = images.collection_id(store, name)
    ended = (members.c.collection_id == collection_id) & (members.c.removed_at <= (now() if until is None else until))
    with store.db.write() as connection:
        if (last := connection.scalar(select(func.max(members.c.removed_at)).where(ended))) is None:
            return 0
        not_yet = func.coalesce(collections.c.pruned_until, 0) < last
        connection.execute(collections.update().filter_by(id=collection_id).where(not_yet).values(pruned_until=last))
    return _release(store, ended & (members.c.removed_at <= last))


def _release(store: Store, which: ColumnElement[bool]) -> int:
    if store.db.is_embedded:
        home.adjust_reserve(store.settings.home)
    held_by_file = copies.images_by_file(store)
    known = versions.every(store)
    image = tables.images.c
    deleted = 0
    while rows := store.db.all(select(members.c.id, members.c.image_id).where(which).limit(PAGE)):
        ids = sorted({row.image_id for row in rows})
        stale = [key for version in known for key in serving.cache_keys(store, version, ids)]
        with store.db.write() as connection:
            # Waits for whoever is adding a feature or a name to these images, so that the checks below see it.
            connection.execute(select(image.id).where(image.id.in_(ids)).order_by(image.id).with_for_update())
            with counts.following(connection, ids):
                connection.execute(members.delete().where(members.c.id.in_([row.id for row in rows])))
            unheld = tables.images.delete().where(image.id.in_(ids), ~exists().where(members.c.image_id == image.id))
            gone = {row.id: row.location for row in connection.execute(unheld.returning(image.id, image.location))}
            of_images = select(tables.feature_versions.c.id).where(tables.feature_versions.c.subject == "image")
            connection.execute(
                features.delete().where(features.c.version_id.in_(of_images), features.c.entity.in_(gone))
            )
            # A job that was interrupted, or that met an image twice at once, has left a spare copy.
            keys = images.own_keys(gone.values()) + ledger.unfinished(connection, "images", gone)
            ledger.release(connection, keys)
            keys += files.withdraw(connection, copies.holding(held_by_file, gone))
            state.next_generation(connection, ids)
        store.cache.drop(stale)
        ledger.purge(store, keys)
        deleted += len(gone)
    store.wait_for_replicas()
    return deleted
