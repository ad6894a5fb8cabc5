"""Images, stored once by the SHA-256 of their bytes, and the collections that hold them."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import Connection, select

from wordsight.cores import map_on_cores
from wordsight.errors import BadImage, BadInput, NotFound
from wordsight.store import ledger, rows, tables
from wordsight.store.incoming import Incoming
from wordsight.store.objects import IO_THREADS
from wordsight.store.sql import batched, upsert
from wordsight.store.store import Store
from wordsight.store.tables import collections, images

if TYPE_CHECKING:
    from wordsight.formats.images import ImageInfo

Check = Callable[[Incoming], "ImageInfo"]
"""Proves that an image's data decodes, or raises `BadInput`."""


class Place(NamedTuple):
    image_id: str
    location: str | None


def add(
    store: Store,
    collection: str,
    incoming: Sequence[Incoming],
    source_key: int | None = None,
    check: Check | None = None,
) -> list[bool | BadInput]:
    """Put images in a collection. For each: whether that added or changed anything, or why it cannot be stored.

    One with an `id` and no `data` must be stored already. With no source, a name never replaces an earlier row's image.
    """
    wanted = [image for image in incoming if not image.error]
    stored = existing(store, [image.id for image in wanted])
    loaded = {image.id: image for image in wanted if image.data is not None}
    misplaced = _lost(store, stored & loaded.keys()) | _moved(store, loaded)
    unstored = [image for key, image in loaded.items() if key in misplaced or key not in stored]
    written = _write_all(store, unstored, check)
    absent = {image.id: no_such_image(image.id) for image in wanted if image.id not in stored}
    refused = {key: error for key, error in (absent | written).items() if isinstance(error, BadInput)}
    # Only the first of several equal images counts.
    firsts = {(image.name_key, image.external_id, image.id): image for image in reversed(wanted)}
    accepted = [image for image in wanted if firsts[image.name_key, image.external_id, image.id] is image]
    new = [row for _, row in sorted(written.items()) if isinstance(row, dict)]
    changed: set[int] = set()
    if accepted := [image for image in accepted if image.id not in refused]:
        try:
            with store.db.write() as connection:
                collection_id = rows.lock_collection(connection, collection)
                if new:
                    _record(connection, new, replaced=misplaced)
                changes = rows.put(connection, collection_id, source_key, accepted)
        except (rows.ImageGone, ledger.KeyReleased):
            ledger.discard(store, own_keys(row["location"] for row in new))
            return add(store, collection, incoming, source_key, check)
        changed = {id(image) for image, is_changed in zip(accepted, changes, strict=True) if is_changed}
    return [image.error or refused.get(image.id) or id(image) in changed for image in incoming]


def _moved(store: Store, loaded: dict[str, Incoming]) -> set[str]:
    """Images that were left in place, and are now to be copied or have been found at another address."""
    query = select(images.c.id, images.c.location).where(images.c.id.in_(loaded), tables.is_in_place)
    return {row.id for row in store.db.all(query) if row.location != _place(loaded[row.id])} if loaded else set()


def _place(image: Incoming) -> str | None:
    return image.address if image.origin == "bucket-in-place" else None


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


def _write_all(store: Store, incoming: list[Incoming], check: Check | None) -> dict[str, dict[str, Any] | BadInput]:
    """For each image, its row of `images` or why its bytes are no image."""
    from wordsight.formats.images import probe

    copied = [image.id for image in incoming if not _place(image)]
    keys = dict(zip(copied, ledger.reserve(store, [f"images/{i[:2]}/{i}" for i in copied]), strict=True))

    def checked(image: Incoming) -> "ImageInfo | BadInput":
        try:
            return check(image) if check else probe(image.data or b"", store.settings)
        except BadInput as error:
            return error

    written: dict[str, dict[str, Any] | BadInput] = {}

    def to_copy() -> Iterator[tuple[str, bytes]]:
        for image, info in zip(incoming, map_on_cores(checked, incoming), strict=True):
            if isinstance(info, BadInput):
                written[image.id] = info
                continue
            data, location = image.data or b"", _place(image) or keys[image.id]
            written[image.id] = {"id": image.id, "location": location, "size": len(data), **info._asdict()}
            if image.id in keys:
                yield location, data

    store.objects.put_all(to_copy())
    return written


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


def existing(store: Store, ids: Sequence[str]) -> set[str]:
    queries = (select(images.c.id).where(images.c.id.in_(batch)) for batch in batched(ids))
    return {row.id for query in queries for row in store.db.all(query)}


def collection_id(store: Store, name: str) -> int:
    if row := store.db.first(select(collections.c.id).where(collections.c.name == name)):
        return int(row.id)
    known = ", ".join(row.name for row in store.db.all(select(collections.c.name).order_by("name").limit(20)))
    raise NotFound(f"There is no collection named {name!r}. " + (f"There are: {known}." if known else "Ingest one."))


def read(store: Store, ids: Sequence[str]) -> list[bytes | BadInput]:
    """Each image's bytes, checked against its id, or why they cannot be had."""
    return read_places(store, locate(store, ids))


def locate(store: Store, ids: Sequence[str]) -> list[Place]:
    query = select(images.c.id, images.c.location).where(images.c.id.in_(ids))
    locations = {row.id: row.location for row in store.db.all(query)}
    return [Place(image_id, locations.get(image_id)) for image_id in ids]


def read_places(store: Store, places: Sequence[Place]) -> list[bytes | BadInput]:
    def read_one(place: Place) -> bytes | BadInput:
        image_id, location = place
        if location is None:
            return no_such_image(image_id)
        bucket, _, key = location.removeprefix("s3://").partition("/")
        try:
            data = store.bucket(bucket).get(key) if location.startswith("s3://") else store.objects.get(location)
        except NotFound as error:
            return error
        intact = hashlib.sha256(data).hexdigest() == image_id
        return data if intact else BadImage(f"The stored bytes at {location} have changed since they were ingested.")

    with ThreadPoolExecutor(IO_THREADS) as pool:
        return list(pool.map(read_one, places))


def no_such_image(image_id: str) -> NotFound:
    return NotFound(f"There is no image {image_id}. Upload it to /v1/images first.")
