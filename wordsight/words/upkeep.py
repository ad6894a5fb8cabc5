"""Keeping grounded words true after images are deleted: a word keeps its other images.

Deletion knows nothing of words, so whoever reads them first afterwards does this, as does `compact`.
"""

import secrets
from collections import defaultdict
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, select

from wordsight.store import features, state, tables, versions
from wordsight.store.sql import batched, upsert
from wordsight.store.store import Store
from wordsight.store.tables import groundings, word_images
from wordsight.store.versions import Version
from wordsight.words import summaries
from wordsight.words.methods.visual import dispersion

_WORDS_AT_ONCE = 64

_own_images = word_images.alias()
_image_count = select(func.count()).where(_own_images.c.grounding_id == groundings.c.id).scalar_subquery()
_has_all_images = groundings.c.size == _image_count

_updated_at: WeakKeyDictionary[Store, dict[int, str]] = WeakKeyDictionary()
"""The store's generation when this process last looked at each extractor version's words."""


def next_generation(connection: Connection) -> None:
    """Outdate cached scores. Its lock also makes those who change words take turns, so call it first."""
    insert = upsert(connection, tables.state).values(name="words", value=secrets.token_hex(32))
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": insert.excluded.value}))


def current(store: Store, version: Version) -> ColumnElement[bool]:
    """The condition for every query on `groundings`: this version's words, with nothing left of a deleted image."""
    generation, seen = state.generation(store), _updated_at.setdefault(store, {})
    if seen.get(version.id) != generation:
        leave_out_deleted_images(store, version)
        seen[version.id] = generation
    return (groundings.c.version_id == version.id) & _has_all_images


def leave_out_deleted_images(store: Store, version: Version) -> None:
    """Summarise again each word that has lost an image. One that has lost them all is no longer grounded."""
    outdated = store.db.all(select(groundings.c.id).where(groundings.c.version_id == version.id, ~_has_all_images))
    for batch in batched((row.id for row in outdated), _WORDS_AT_ONCE):
        _summarise_again(store, version, batch)


def _summarise_again(store: Store, version: Version, grounding_ids: list[int]) -> None:
    """A word with a vector that cannot be read for now is left as it is, and so is not served."""
    remaining = defaultdict(list)
    for row in store.db.all(select(word_images).where(word_images.c.grounding_id.in_(grounding_ids)).order_by("rank")):
        remaining[row.grounding_id].append(row.image_id)
    stored = features.get(store, version, [image for ids in remaining.values() for image in ids])
    readable = {own: ids for own, ids in remaining.items() if all(isinstance(stored.get(i), np.ndarray) for i in ids)}
    if not readable and len(remaining) == len(grounding_ids):
        return
    digests = {own: summaries.digest_of(ids) for own, ids in readable.items()}
    stacks = {digests[own]: np.array([stored[image] for image in ids]) for own, ids in readable.items()}
    summaries.put(store, version, stacks)
    with store.db.write() as connection:
        next_generation(connection)
        connection.execute(groundings.delete().where(groundings.c.id.in_(grounding_ids), _image_count == 0))
        for own, digest in digests.items():
            size = len(stacks[digest])
            lost_no_more = groundings.update().where(groundings.c.id == own, _image_count == size)
            connection.execute(lost_no_more.values(digest=digest, size=size, dispersion=dispersion(stacks[digest])))
    summaries.put(store, version, stacks)  # In case `compact` took them while no word had them.


def drop_unused_summaries(store: Store) -> None:
    """Remove the mean and max of every set that no word has now, such as those that held a deleted image."""
    for extractor in versions.every(store):
        if not (stored := summaries.stored_versions(store, extractor)):
            continue
        leave_out_deleted_images(store, extractor)
        rows = tables.features.c
        own = rows.version_id.in_([version.id for version in stored])
        in_use = select(groundings.c.digest).where(groundings.c.version_id == extractor.id, _has_all_images)
        unused = own & rows.entity.in_(select(rows.entity).where(own).correlate(None).except_(in_use))
        if store.db.first(select(rows.entity).where(unused)):
            with store.db.write() as connection:
                next_generation(connection)
                connection.execute(tables.features.delete().where(unused))
