"""Finding what a collection already holds of some images, before any is loaded."""

from collections.abc import Sequence

from sqlalchemy import select

from wordsight.images.schemas import FileStamps
from wordsight.store import tables
from wordsight.store.incoming import Incoming
from wordsight.store.row_matching import Member, current_in, has_same_file, match
from wordsight.store.store import Store
from wordsight.store.tables import collections, features, members


def recognise(store: Store, collection: str, source_key: int | None, images: Sequence[Incoming]) -> list[Member | None]:
    """Each image's row, if it has one. An image whose file need not be read again is given its `id`."""
    with store.db.read() as connection:
        collection_id = connection.scalar(select(collections.c.id).where(collections.c.name == collection))
        if collection_id is None or not images:
            return [None] * len(images)
        found = match(connection, collection_id, source_key, images)
    unchanged = [
        (image, row.image_id)
        for image, row in zip(images, found, strict=True)
        if row and image.data is None and not image.error and has_same_file(image, row)
    ]
    if not (ids := {image_id for _, image_id in unchanged}):
        return found
    stored = tables.images.c
    in_place = {row.id for row in store.db.all(select(stored.id).where(stored.id.in_(ids), tables.is_in_place))}
    # An extraction may have failed because the stored bytes are lost, and reading the file again restores them.
    failed = select(features.c.entity).where(features.c.error.is_not(None), features.c.entity.in_(ids))
    suspect = {row.entity for row in store.db.all(failed)}
    for image, image_id in unchanged:
        if image_id not in suspect and (image_id not in in_place or image.origin == "bucket-in-place"):
            image.id = image_id
    return found


def taken_names(store: Store, collection: str, images: Sequence[Incoming]) -> set[int]:
    """Those of the images' `name_key`s that some row of the collection has."""
    owner = store.db.first(select(collections.c.id).where(collections.c.name == collection))
    if owner is None or not images:
        return set()
    named = members.c.name_key.in_({image.name_key for image in images})
    return {row[0] for row in store.db.all(select(members.c.name_key).where(named, current_in(owner.id)).distinct())}


def held_images(store: Store, asked: FileStamps) -> list[str | None]:
    images = [Incoming(name, stamp=stamp) for name, stamp in asked.files]
    recognise(store, asked.collection, None, images)
    return [image.id or None for image in images]
