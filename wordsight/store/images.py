"""Images, stored once by the SHA-256 of their bytes, and the collections that hold them."""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, func, or_, select

from wordsight.errors import BadImage, BadInput, NotFound
from wordsight.store import ledger, tables
from wordsight.store.sql import batched, storable, upsert
from wordsight.store.store import Store
from wordsight.store.tables import collections, images, members

IO_THREADS = 8


@dataclass
class Incoming:
    """An image on its way into a collection."""

    name: str
    data: bytes = field(repr=False)
    external_id: str | None = None
    url: str | None = None
    licence: str | None = None
    attribution: str | None = None
    location: str | None = None
    """An s3:// address, to leave the bytes there."""

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


def add(store: Store, collection: str, incoming: Sequence[Incoming]) -> list[bool | BadInput]:
    """Put images in a collection. For each: whether it is new there, or why its bytes are no image."""
    stored = existing(store, [image.id for image in incoming])
    lost = _lost(store, stored)
    unseen = {image.id: image for image in incoming if image.id in lost or image.id not in stored}
    copied = [image_id for image_id, image in unseen.items() if not image.location]
    keys = dict(zip(copied, ledger.reserve(store, [f"images/{i[:2]}/{i}" for i in copied]), strict=True))
    with ThreadPoolExecutor(IO_THREADS) as pool:
        results = pool.map(lambda image: _write(store, image, image.location or keys[image.id]), unseen.values())
        rows = dict(zip(unseen, results, strict=True))
    refused = {image_id: row for image_id, row in rows.items() if isinstance(row, BadInput)}
    written = [row for _, row in sorted(rows.items()) if isinstance(row, dict)]
    added: set[tuple[str, str]] = set()
    if accepted := [image for image in incoming if image.id not in refused]:
        with store.db.write() as connection:
            if written:
                _record(connection, written, replaced=lost)
            deleted_meanwhile = len(hold(connection, list(stored))) < len(stored)
            if not deleted_meanwhile:
                added = _join(connection, collection, accepted)
        if deleted_meanwhile:
            return add(store, collection, incoming)
    # Only the first of several equal images is new.
    firsts = {(storable(image.name), image.id): index for index, image in reversed(list(enumerate(incoming)))}
    new = {firsts[member] for member in added}
    return [refused.get(image.id) or index in new for index, image in enumerate(incoming)]


def _lost(store: Store, ids: set[str]) -> set[str]:
    """Images whose stored bytes are gone or changed. Only those that an extraction has failed on are looked at."""
    row = tables.features.c
    failed = select(row.entity).where(row.version_id.in_(select(tables.feature_versions.c.id)), row.error.is_not(None))
    suspects = list({found.entity for found in store.db.all(failed.where(row.entity.in_(ids)))}) if ids else []
    return {
        key
        for key, data in zip(suspects, read(store, suspects) if suspects else (), strict=True)
        if not isinstance(data, bytes)
    }


def hold(connection: Connection, ids: Sequence[str]) -> list[str]:
    """Those of the images that exist, which cannot now be deleted until the transaction ends."""
    query = select(images.c.id).where(images.c.id.in_(ids)).order_by(images.c.id).with_for_update(read=True)
    return list(connection.scalars(query)) if ids else []


def _write(store: Store, image: Incoming, location: str) -> dict[str, Any] | BadInput:
    from wordsight.formats.images import probe

    try:
        info = probe(image.data, store.settings)
    except BadInput as error:
        return error
    if not image.location:
        store.objects.put(location, image.data)
    shape = {"width": info.width, "height": info.height, "media_type": info.media_type}
    return {"id": image.id, "location": location, "size": len(image.data), **shape}


def _record(connection: Connection, written: list[dict[str, Any]], replaced: set[str]) -> None:
    """Point the images' rows at what was written. Where another process came first, ours is left to `compact`."""
    insert = upsert(connection, images).on_conflict_do_nothing().returning(images.c.location)
    used = list(connection.scalars(insert, written))
    for row in (row for row in written if row["id"] in replaced and row["location"] not in used):
        before = connection.scalars(select(images.c.location).where(images.c.id == row["id"]).with_for_update())
        ledger.release(connection, own_keys(before))
        connection.execute(images.update().where(images.c.id == row["id"]).values(location=row["location"]))
        used.append(row["location"])
    ledger.keep(connection, own_keys(used))


def own_keys(locations: Iterable[str]) -> list[str]:
    """Without the images that were left in place, which are their owner's to delete."""
    return [location for location in locations if not location.startswith("s3://")]


def _join(connection: Connection, collection: str, incoming: Sequence[Incoming]) -> set[tuple[str, str]]:
    connection.execute(upsert(connection, collections).values(name=collection).on_conflict_do_nothing())
    owner = connection.scalar(select(collections.c.id).where(collections.c.name == collection))
    described = ("external_id", "url", "licence", "attribution")
    rows = {
        (image.name, image.id): {"collection_id": owner, "image_id": image.id}
        | {column: (text := getattr(image, column)) and storable(text) for column in ("name", *described)}
        for image in incoming
    }
    insert = upsert(connection, members)
    # A second source, such as COCO's file after its folder, fills in what the first did not know.
    insert = insert.on_conflict_do_update(
        index_elements=["collection_id", "name", "image_id"],
        set_={column: func.coalesce(members.c[column], insert.excluded[column]) for column in described},
        where=or_(*(members.c[column].is_(None) & insert.excluded[column].is_not(None) for column in described)),
    )
    changed = connection.execute(insert.returning(members.c.name, members.c.image_id), list(rows.values()))
    return {(row.name, row.image_id) for row in changed}


def existing(store: Store, ids: Sequence[str]) -> set[str]:
    queries = (select(images.c.id).where(images.c.id.in_(batch)) for batch in batched(ids))
    return {row.id for query in queries for row in store.db.all(query)}


def named(store: Store, collection: str, names: Sequence[str]) -> list[Any]:
    """The collection's rows of `members` that have these names, oldest first."""
    query = select(members).join(collections).where(collections.c.name == collection)
    return store.db.all(query.where(members.c.name.in_([storable(name) for name in names])).order_by(members.c.id))


def collection_id(store: Store, name: str) -> int:
    if row := store.db.first(select(collections.c.id).where(collections.c.name == name)):
        return int(row.id)
    known = ", ".join(row.name for row in store.db.all(select(collections.c.name).order_by("name").limit(20)))
    raise NotFound(f"There is no collection named {name!r}. " + (f"There are: {known}." if known else "Ingest one."))


def read(store: Store, ids: Sequence[str]) -> list[bytes | BadInput]:
    """Each image's bytes, checked against its id, or why they cannot be had."""
    query = select(images.c.id, images.c.location).where(images.c.id.in_(ids))
    locations = {row.id: row.location for row in store.db.all(query)}

    def read_one(image_id: str) -> bytes | BadInput:
        if (location := locations.get(image_id)) is None:
            return no_such_image(image_id)
        bucket, _, key = location.removeprefix("s3://").partition("/")
        try:
            data = store.bucket(bucket).get(key) if location.startswith("s3://") else store.objects.get(location)
        except NotFound as error:
            return error
        intact = hashlib.sha256(data).hexdigest() == image_id
        return data if intact else BadImage(f"The stored bytes at {location} have changed since they were ingested.")

    with ThreadPoolExecutor(IO_THREADS) as pool:
        return list(pool.map(read_one, ids))


def no_such_image(image_id: str) -> NotFound:
    return NotFound(f"There is no image {image_id}. Upload it to /v1/images first.")


def annotate(store: Store, source: str, labels: Sequence[tuple[str, str, Any]]) -> None:
    """Keep people's labels, as (image id, kind, value), under the name of the data set that they come from."""
    latest = {(image_id, kind): value for image_id, kind, value in labels}
    rows = [{"image_id": key[0], "kind": key[1], "source": source, "value": latest[key]} for key in sorted(latest)]
    if rows:
        with store.db.write() as connection:
            insert = upsert(connection, tables.annotations)
            key = list(tables.annotations.primary_key)
            connection.execute(
                insert.on_conflict_do_update(index_elements=key, set_={"value": insert.excluded.value}), rows
            )


def annotations(store: Store, ids: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    """People's labels for each image that has any, each with its `kind`, `source` and `value`."""
    found: dict[str, list[dict[str, Any]]] = {}
    for batch in batched(ids):
        for row in store.db.all(select(tables.annotations).where(tables.annotations.c.image_id.in_(batch))):
            found.setdefault(row.image_id, []).append({"kind": row.kind, "source": row.source, "value": row.value})
    return found
