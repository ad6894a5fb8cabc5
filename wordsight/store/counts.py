"""How many rows, images and feature values each collection has, kept up to date by whatever changes them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select, true

from wordsight.store.sql import batched, upsert
from wordsight.store.tables import collection_counts, feature_versions, features, images, is_current, members

ROWS, IMAGES = -1, 0
"""What is counted, besides the images that have a value of a feature version, which go by the version's id."""

_Queries = tuple[Select[*tuple[Any, ...]], Select[*tuple[Any, ...]]]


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
        changes.subtract(_count(connection, _OF_SOME, batch))
    yield held
    for batch in batches:
        changes.update(_count(connection, _OF_SOME, batch))
    _add(connection, changes)


def recount(connection: Connection) -> None:
    """Count everything afresh, after rows were written in bulk and while nothing else writes."""
    connection.execute(collection_counts.delete())
    _add(connection, _count(connection, _queries(true()), []))


def _queries(which: ColumnElement[bool]) -> _Queries:
    pair = members.c["image_id", "collection_id"]
    held = select(*pair, func.count().label("rows")).where(which, is_current).group_by(*pair).subquery()
    owner, version = held.c.collection_id, features.c.version_id
    valued = select(owner, version, func.count()).join(features, features.c.entity == held.c.image_id)
    valued = valued.where(
        version.in_(select(feature_versions.c.id).filter_by(subject="image")), features.c.error.is_(None)
    )
    return select(owner, func.sum(held.c.rows), func.count()).group_by(owner), valued.group_by(owner, version)


# Built once, since building them takes longer than running them.
_OF_SOME = _queries(members.c.image_id.in_(bindparam("ids", expanding=True)))


def _count(connection: Connection, queries: _Queries, ids: list[str]) -> Counter[tuple[int, int]]:
    found: Counter[tuple[int, int]] = Counter()
    for collection, rows, size in connection.execute(queries[0], {"ids": ids}):
        found[collection, ROWS], found[collection, IMAGES] = int(rows), size
    for collection, version, size in connection.execute(queries[1], {"ids": ids}) if found else ():
        found[collection, version] = size
    return found


def _add(connection: Connection, changes: Counter[tuple[int, int]]) -> None:
    rows = [{"collection_id": key[0], "counted": key[1], "total": n} for key, n in sorted(changes.items()) if n]
    if rows:
        insert = upsert(connection, collection_counts)
        total = {"total": collection_counts.c.total + insert.excluded.total}
        connection.execute(insert.on_conflict_do_update(index_elements=["collection_id", "counted"], set_=total), rows)
