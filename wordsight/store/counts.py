"""How many rows, images and feature values each collection has, kept up to date by whatever changes them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, func, select, true

from wordsight.store.sql import batched, upsert
from wordsight.store.tables import collection_counts, feature_versions, features, images, is_current, members

ROWS, IMAGES = -1, 0
"""What is counted, besides the images that have a value of a feature version, which go by the version's id."""


@contextmanager
def following(connection: Connection, image_ids: Iterable[str]) -> Iterator[set[str]]:
    """Wrap any change to these images' rows or feature values. Gives those of the images that exist.

    They are locked until the transaction ends, so nobody else can change or delete them between the two counts.
    """
    batches = list(batched(sorted(set(image_ids))))
    lock = select(images.c.id).order_by(images.c.id).with_for_update(key_share=True)
    held = {image_id for batch in batches for image_id in connection.scalars(lock.where(images.c.id.in_(batch)))}
    changes: Counter[tuple[int, int]] = Counter()
    for batch in batches:
        changes.subtract(_count(connection, members.c.image_id.in_(batch)))
    yield held
    for batch in batches:
        changes.update(_count(connection, members.c.image_id.in_(batch)))
    _add(connection, changes)


def recount(connection: Connection) -> None:
    """Count everything afresh, after rows were written in bulk and while nothing else writes."""
    connection.execute(collection_counts.delete())
    _add(connection, _count(connection, true()))


def _count(connection: Connection, which: ColumnElement[bool]) -> Counter[tuple[int, int]]:
    pair = members.c["image_id", "collection_id"]
    held = select(*pair, func.count().label("rows")).where(which, is_current).group_by(*pair).subquery()
    owner = held.c.collection_id
    found: Counter[tuple[int, int]] = Counter()
    for collection, rows, size in connection.execute(
        select(owner, func.sum(held.c.rows), func.count()).group_by(owner)
    ):
        found[collection, ROWS], found[collection, IMAGES] = int(rows), size
    if found:
        of_images = list(connection.scalars(select(feature_versions.c.id).filter_by(subject="image")))
        has_value = features.c.version_id.in_(of_images) & features.c.error.is_(None)
        valued = select(owner, features.c.version_id, func.count()).join(features, features.c.entity == held.c.image_id)
        for collection, version, size in connection.execute(valued.where(has_value).group_by(owner, "version_id")):
            found[collection, version] = size
    return found


def _add(connection: Connection, changes: Counter[tuple[int, int]]) -> None:
    rows = [{"collection_id": key[0], "counted": key[1], "total": n} for key, n in sorted(changes.items()) if n]
    if rows:
        insert = upsert(connection, collection_counts)
        total = {"total": collection_counts.c.total + insert.excluded.total}
        connection.execute(insert.on_conflict_do_update(index_elements=["collection_id", "counted"], set_=total), rows)
