"""Questions about many images: which are selected, what holds them, and how many have a feature."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, Subquery, and_, exists, func, select

from wordsight.errors import Conflict
from wordsight.images.schemas import ImagesQuery, Selection
from wordsight.schemas.base import timestamp
from wordsight.store import images, tables, versions
from wordsight.store.features import DAMAGED
from wordsight.store.sql import cursor_after
from wordsight.store.store import Store
from wordsight.store.tables import collections, features, members
from wordsight.store.versions import Version

_DESCRIBED = ("name", "external_id", "url", "licence", "attribution")
MEMBER_FIELDS = ("id", "collection", *_DESCRIBED)
"""The leading columns of `selected`, by the names that users see."""

_GLOB_TO_LIKE = str.maketrans({"*": "%", "?": "_", "%": r"\%", "_": r"\_", "\\": r"\\"})


def selected(store: Store, selection: Selection) -> Select[*tuple[Any, ...]]:
    """A row for each name that a selected image has: `MEMBER_FIELDS`, then `members.c.id` to page by."""
    holder = collections.c.name.label("collection")
    query = select(members.c.image_id, holder, *members.c[_DESCRIBED], members.c.id).join_from(members, collections)
    if selection.collection:
        query = query.where(members.c.collection_id == images.collection_id(store, selection.collection))
    if selection.match:
        query = query.where(members.c.name.ilike(selection.match.translate(_GLOB_TO_LIKE), escape="\\"))
    if selection.since:
        query = query.where(members.c.created_at >= selection.since.timestamp())
    if selection.until:
        query = query.where(members.c.created_at <= selection.until.timestamp())
    return query


def pages(store: Store, query: Select[*tuple[Any, ...]]) -> Iterator[list[Any]]:
    """A `selected` query's rows, in the order that they were added."""
    return store.db.pages(query, members.c.id)


def has(wanted: Sequence[Version], image_id: ColumnElement[str] = members.c.image_id) -> ColumnElement[bool]:
    """True of a member whose image has a value of each of these versions."""
    valued = (features.c.entity == image_id, features.c.error.is_(None))
    return and_(*(exists().where(features.c.version_id == version.id, *valued) for version in wanted))


def has_damaged(wanted: Sequence[Version]) -> ColumnElement[bool]:
    of_wanted = features.c.version_id.in_([version.id for version in wanted])
    return members.c.image_id.in_(select(features.c.entity).where(features.c.error == DAMAGED, of_wanted))


def _different_images(query: Select[*tuple[Any, ...]]) -> Subquery:
    """SQLite groups by sorting, which is several times faster than its `count(DISTINCT ...)` on a large store."""
    return query.with_only_columns(members.c.image_id).group_by(members.c.image_id).subquery()


def count(store: Store, query: Select[*tuple[Any, ...]]) -> int:
    """How many different images a `selected` query holds."""
    return int(store.db.all(select(func.count()).select_from(_different_images(query)))[0][0])


def position_of(store: Store, query: Select[*tuple[Any, ...]], nth: int) -> int:
    """The `members.c.id` by which a `selected` query has given `nth` different images, or all that it has."""
    first = func.min(members.c.id).label("first")
    firsts = query.with_only_columns(first).group_by(members.c.image_id).order_by(first).limit(nth).subquery()
    return int(store.db.all(select(func.max(firsts.c.first)))[0][0] or 0)


def _member(row: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(MEMBER_FIELDS, row, strict=False))


def image_page(store: Store, query: ImagesQuery) -> dict[str, Any]:
    """Newest first."""
    wanted = selected(store, Selection(collection=query.collection))
    if query.cursor:
        wanted = wanted.where(members.c.id < int(query.cursor))
    rows = store.db.all(wanted.order_by(members.c.id.desc()).limit(query.limit + 1))
    return {"images": [_member(row) for row in rows[: query.limit]], "next": cursor_after(rows, query.limit)}


def describe_image(store: Store, image_id: str) -> dict[str, Any]:
    image = store.db.first(select(tables.images).where(tables.images.c.id == image_id))
    if image is None:
        raise images.no_such_image(image_id)
    held = selected(store, Selection()).where(members.c.image_id == image_id).order_by(members.c.id).limit(1000)
    return {
        **{name: image._mapping[name] for name in ("id", "width", "height", "size", "media_type")},
        "created_at": timestamp(image.created_at),
        "members": [_member(row) for row in store.db.all(held)],
        "annotations": images.annotations(store, [image_id]).get(image_id, []),
    }


def collection_names(store: Store) -> list[str]:
    return [row.name for row in store.db.all(select(collections.c.name).order_by(collections.c.name))]


def coverage(store: Store, collection: str) -> dict[str, Any]:
    """A collection's size, and how many of its images have each served feature."""
    image_id = _different_images(selected(store, Selection(collection=collection))).c.image_id
    served = {version.name: has([version], image_id) for version in versions.every(store) if version.served}
    size, *covered = store.db.all(select(func.count(image_id), *map(func.count().filter, served.values())))[0]
    return {"name": collection, "images": size, "features": dict(zip(served, covered, strict=True))}


def describe_versions(store: Store) -> list[dict[str, Any]]:
    valued = select(func.count()).where(features.c.error.is_(None))
    return [
        {
            "name": version.name,
            "version": version.version,
            "model": version.spec["model"],
            "served": version.served,
            "images": store.db.all(valued.where(features.c.version_id == version.id))[0][0],
        }
        for version in versions.every(store)
    ]


def switch(store: Store, version: Version, *, force: bool = False) -> None:
    """Serve a version, unless that would leave images without a feature that they have now."""
    served = versions.lookup(store, version.name)
    losing = count(store, selected(store, Selection()).where(has([served]), ~has([version])))
    if losing and not force:
        raise Conflict(
            f"{losing:,} images have {served.reference} but not {version.reference}. "
            f"Run `wordsight backfill --features {version.reference}` first, or force the switch."
        )
    versions.switch(store, version)
