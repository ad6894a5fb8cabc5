"""Questions about many images: which are selected, what holds them, and how many have a feature."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Select, Subquery, and_, exists, false, func, or_, select

from wordsight.encoders.specs import stored
from wordsight.errors import Conflict, NotFound
from wordsight.images.schemas import ImagesQuery, Selection
from wordsight.schemas.base import timestamp
from wordsight.store import annotations, counts, filters, images, rows, tables, versions
from wordsight.store.columns import Types
from wordsight.store.features import DAMAGED
from wordsight.store.sql import cursor_after, digest
from wordsight.store.store import Store
from wordsight.store.tables import collections, features, is_current, members
from wordsight.store.versions import Version

MEMBER_FIELDS = ("id", "collection", "name", *rows.DESCRIBING)
"""The leading columns of `selected`, by the names that users see."""

_GLOB_TO_LIKE = str.maketrans({"*": "%", "?": "_", "%": r"\%", "_": r"\_", "\\": r"\\"})
OWN_COLUMNS = {"id": members.c.external_id, "path": members.c.name} | {
    name: members.c[name] for name in MEMBER_FIELDS[2:]
}


def selected(store: Store, selection: Selection, *, by_key: bool = False) -> Select[*tuple[Any, ...]]:
    """The selected rows: `MEMBER_FIELDS`, their kept `columns`, then `members.c.id` to page by.

    Say `by_key` if you will narrow it to a few keys. SQLite would otherwise walk the whole collection to find them.
    """
    holder = collections.c.name.label("collection")
    query = select(members.c.image_id, holder, *members.c[(*MEMBER_FIELDS[2:], "columns", "id")])
    query = query.join_from(members, collections)
    if selection.collection:
        owner = members.c.collection_id + 0 if by_key or selection.ids else members.c.collection_id
        query = query.where(owner == images.collection_id(store, selection.collection))
    if selection.match:
        query = query.where(members.c.name.ilike(selection.match.translate(_GLOB_TO_LIKE), escape="\\"))
    if selection.where:
        query = query.where(_meeting_conditions(store, selection))
    if selection.ids:
        query = query.where(members.c.id_key.in_({digest(row_id) for row_id in selection.ids}))
    if selection.since:
        query = query.where(members.c.created_at >= selection.since.timestamp())
    if not selection.until:
        return query.where(is_current)
    until = selection.until.timestamp()
    pruned = select(collections.c.name, collections.c.pruned_until).where(collections.c.pruned_until > until)
    if lost := store.db.first(pruned.filter_by(name=selection.collection) if selection.collection else pruned):
        raise Conflict(f"until: the history of {lost.name!r} was pruned, and begins at {timestamp(lost.pruned_until)}.")
    return query.where(members.c.created_at <= until, func.coalesce(members.c.removed_at, until + 1) > until)


def _meeting_conditions(store: Store, selection: Selection) -> ColumnElement[bool]:
    """Each collection has its own columns and types. One that lacks a column has no row that meets its condition."""
    types = column_types(store, selection)
    names = dict.fromkeys(chain(*types.values(), OWN_COLUMNS))
    used = {filters.parse(condition, names).column for condition in selection.where} - OWN_COLUMNS.keys()
    alike = defaultdict(list)
    for collection_id, own in types.items():
        if used <= own.keys():
            alike[json.dumps(own)].append(collection_id)
    return or_(
        false(),
        *(
            (members.c.collection_id + 0).in_(ids)
            & filters.matching(store, members.c["columns"], types[ids[0]], selection.where, OWN_COLUMNS)
            for ids in alike.values()
        ),
    )


def check_ids(store: Store, selection: Selection) -> None:
    """Refuse a selection that names an id which no row has."""
    if selection.ids:
        query = selected(store, Selection(collection=selection.collection, ids=selection.ids, until=selection.until))
        found = {row.id_key for row in store.db.all(query.with_only_columns(members.c.id_key).distinct())}
        if unknown := [row_id for row_id in selection.ids if digest(row_id) not in found]:
            raise NotFound(f"ids: no row has {len(unknown):,} of these ids, the first being {unknown[0]!r}.")


def column_types(store: Store, selection: Selection) -> dict[int, Types]:
    """The kept columns of each selected collection, by its id."""
    recorded = tables.column_types.c
    latest = select(recorded.types).where(recorded.collection_id == collections.c.id)
    if selection.until:
        latest = latest.where(recorded.created_at <= selection.until.timestamp())
    query = select(collections.c.id, latest.order_by(recorded.id.desc()).limit(1).scalar_subquery())
    if selection.collection:
        query = query.where(collections.c.name == selection.collection)
    return {collection_id: types or {} for collection_id, types in store.db.all(query.order_by(collections.c.id))}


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


def shown(row: Sequence[Any]) -> dict[str, Any]:
    """A row of `selected` as a `Member`."""
    return dict(zip(MEMBER_FIELDS, row, strict=False)) | {"columns": row[len(MEMBER_FIELDS)] or {}}


def image_page(store: Store, query: ImagesQuery) -> dict[str, Any]:
    """Newest first."""
    wanted = selected(store, Selection(collection=query.collection, where=query.where))
    if query.cursor:
        wanted = wanted.where(members.c.id < int(query.cursor))
    found = store.db.all(wanted.order_by(members.c.id.desc()).limit(query.limit + 1))
    return {"images": [shown(row) for row in found[: query.limit]], "next": cursor_after(found, query.limit)}


def rows_of_images(store: Store, selection: Selection, image_ids: Sequence[str], limit: int) -> list[dict[str, Any]]:
    """The first `limit` selected rows of these images, in their order.

    Each of the user's ids gives a row. An image that has none gives one, however many names it has.
    """
    query = selected(store, selection, by_key=True)
    firsts = query.with_only_columns(func.min(members.c.id), *members.c["image_id", "id_key"])
    firsts = firsts.where(members.c.image_id.in_(image_ids)).group_by(*members.c["image_id", "id_key"])
    found = store.db.all(firsts)
    with_ids = {row.image_id for row in found if row.id_key is not None}
    ranks = {image_id: rank for rank, image_id in enumerate(image_ids)}
    order = sorted((ranks[image], key) for key, image, id_key in found if id_key is not None or image not in with_ids)
    by_key = {row.id: row for row in store.db.all(query.where(members.c.id.in_([key for _, key in order[:limit]])))}
    return [shown(by_key[key]) for _, key in order[:limit] if key in by_key]


def holding(store: Store, image_id: str) -> list[Any]:
    """An image's first thousand rows, oldest first."""
    query = selected(store, Selection()).where(members.c.image_id == image_id)
    return list(store.db.all(query.order_by(members.c.id).limit(1000)))


def describe_image(store: Store, image_id: str) -> dict[str, Any]:
    image = store.db.first(select(tables.images).where(tables.images.c.id == image_id))
    if image is None:
        raise images.no_such_image(image_id)
    return {
        **{name: image._mapping[name] for name in ("id", "width", "height", "size", "media_type")},
        "created_at": timestamp(image.created_at),
        "members": [shown(row) for row in holding(store, image_id)],
        "annotations": annotations.of(store, [image_id]).get(image_id, []),
    }


def collection_names(store: Store) -> list[str]:
    return [row.name for row in store.db.all(select(collections.c.name).order_by(collections.c.name))]


def describe_collections(store: Store) -> list[dict[str, Any]]:
    """Each collection's size and columns, and how many of its images have each served feature."""
    totals = {(row.collection_id, row.counted): row.total for row in store.db.all(select(tables.collection_counts))}
    served = [version for version in versions.every(store) if version.served]
    types = column_types(store, Selection())
    return [
        {
            "name": name,
            "rows": totals.get((key, counts.ROWS), 0),
            "images": totals.get((key, counts.IMAGES), 0),
            "columns": types.get(key, {}),
            "features": {version.name: totals.get((key, version.id), 0) for version in served},
        }
        for key, name in store.db.all(select(collections.c.id, collections.c.name).order_by(collections.c.name))
    ]


def features_held(described: Iterable[dict[str, Any]]) -> list[str]:
    """Those that some image of these described collections has."""
    return list(dict.fromkeys(name for each in described for name, count in each["features"].items() if count))


def commonest_vector(store: Store, collection: str | None, default: str, *, or_imported: bool = False) -> str:
    """The vector feature that most of a collection's images have. `default` wins a tie."""
    covered: Counter[str] = Counter()
    for described in describe_collections(store):
        covered.update(described["features"] if collection in (None, described["name"]) else {})
    served = (known for known in versions.every(store) if known.served and (or_imported or not known.is_imported))
    names = [version.name for version in served if stored(version.spec).output == "vector"]
    return max([default, *names], key=covered.__getitem__)


def describe_versions(store: Store) -> list[dict[str, Any]]:
    valued = select(func.count()).where(features.c.error.is_(None))
    return [
        {
            "name": version.name,
            "version": version.version,
            "model": version.spec["model"] + ", fast" * version.is_fast,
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
        command = "features import" if version.is_imported else "backfill --features"
        raise Conflict(
            f"{losing:,} images have {served.reference} but not {version.reference}. "
            f"Run `wordsight {command} {version.reference}` first, or force the switch."
        )
    versions.switch(store, version)
