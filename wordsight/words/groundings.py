"""Grounded words: each one's set of images, and the mean, max and dispersion of their vectors."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from sqlalchemy import func, select

from wordsight.encoders.arrays import Floats
from wordsight.store import features, state, versions
from wordsight.store.sql import batched, storable
from wordsight.store.store import Store
from wordsight.store.tables import groundings, images, word_images
from wordsight.store.versions import Version
from wordsight.words import summaries
from wordsight.words.methods.visual import dispersion
from wordsight.words.summaries import Summary
from wordsight.words.upkeep import current, leave_out_deleted_images, next_generation

FEWEST_FOR_A_MEAN, MOST_FOR_A_MEAN = 50, 512

Key = tuple[str, str]
"""A word in lower case, and its language."""


class Grounding(NamedTuple):
    id: int
    word: str
    lang: str
    digest: str
    """Of its image set."""
    size: int
    dispersion: float
    source: str
    """Where and how its images were found."""


def generation(store: Store) -> str:
    """Changes with any word's images or vectors. Part of the cache key of every score that looks words up."""
    return state.secret(store, "words")[:12] + state.generation(store)


def extractor(store: Store) -> Version | None:
    """The version of the image feature that describes words now. None if no image has it yet."""
    return versions.find(store, store.settings.word_extractor)


def put(store: Store, version: Version, sets: Mapping[Key, Mapping[str, Floats]], source: str) -> set[Key]:
    """Ground words, each in its images' vectors by image id. Returns the words whose set has changed."""
    digests = {key: summaries.digest_of(found) for key, found in sets.items()}
    stacks = {digests[key]: np.array(list(found.values())) for key, found in sets.items()}
    summaries.put(store, version, stacks)
    every_id = sorted({image for found in sets.values() for image in found})
    before = find(store, version, sets)
    with store.db.write() as connection:
        next_generation(connection)
        # Some may have been deleted since their vectors were read. The others cannot be, until this ends.
        lock = select(images.c.id).order_by(images.c.id).with_for_update(read=True, key_share=True)
        held = {
            image for batch in batched(every_id) for image in connection.scalars(lock.where(images.c.id.in_(batch)))
        }
        for key, found in sets.items():
            own = {"version_id": version.id, "word": storable(key[0]), "lang": key[1]}
            connection.execute(groundings.delete().filter_by(**own))
            row = {"digest": digests[key], "size": len(found), "dispersion": dispersion(stacks[digests[key]])}
            added = connection.scalar(
                groundings.insert().values(**own, **row, source=source).returning(groundings.c.id)
            )
            ranked = [{"grounding_id": added, "rank": rank, "image_id": image} for rank, image in enumerate(found)]
            if kept := [entry for entry in ranked if entry["image_id"] in held]:
                connection.execute(word_images.insert(), kept)
    summaries.put(store, version, stacks)  # In case `compact` took them while no word had them.
    if len(held) < len(every_id):
        leave_out_deleted_images(store, version)
    return {key for key in sets if key not in before or before[key].digest != digests[key]}


def in_any_language(store: Store, version: Version, words: Iterable[str]) -> dict[Key, Grounding]:
    query = select(*groundings.c[Grounding._fields]).where(current(store, version))
    batches = batched({storable(word) for word in words})
    rows = (row for batch in batches for row in store.db.all(query.where(groundings.c.word.in_(batch))))
    return {(row.word, row.lang): Grounding(*row) for row in rows}


def find(store: Store, version: Version, keys: Collection[Key]) -> dict[Key, Grounding]:
    found = in_any_language(store, version, (word for word, _ in keys))
    return {key: found[key] for key in keys if key in found}


def image_ids(store: Store, found: Iterable[Grounding]) -> dict[int, list[str]]:
    """By the grounding's id, best first."""
    query = select(word_images).order_by(word_images.c.rank)
    ids: dict[int, list[str]] = {}
    for batch in batched({grounding.id for grounding in found}):
        for row in store.db.all(query.where(word_images.c.grounding_id.in_(batch))):
            ids.setdefault(row.grounding_id, []).append(row.image_id)
    return ids


def vectors(
    store: Store, version: Version, found: Mapping[Key, Grounding], which: Summary | Literal["set"]
) -> dict[Key, Floats]:
    """Each word's [d] summary or [images, d] set. One that cannot be read whole is left out."""
    if which != "set":
        stored = summaries.get(store, version, which, [own.digest for own in found.values()])
        return {key: stored[own.digest] for key, own in found.items() if own.digest in stored}
    ids = image_ids(store, found.values())
    stored = features.get(store, version, [image for own in ids.values() for image in own])
    sets = {key: [stored.get(image) for image in ids.get(own.id, [""])] for key, own in found.items()}
    return {key: np.array(rows) for key, rows in sets.items() if all(isinstance(row, np.ndarray) for row in rows)}


def mean_photo(store: Store, version: Version) -> Floats | float:
    """The mean image vector of the first grounded words, or 0 while they are too few to estimate it."""
    query = select(groundings.c.digest).where(current(store, version)).order_by(groundings.c.id)
    digests = [row.digest for row in store.db.all(query.limit(MOST_FOR_A_MEAN))]
    if len(digests) < FEWEST_FOR_A_MEAN:
        return 0.0

    def mean(_: object) -> list[Any]:
        means = list(summaries.get(store, version, "mean", digests).values())
        return [np.mean(means, axis=0) if means else 0.0]

    return np.array(store.cache.through(["mean photo", version.version], [digests], mean)[0], np.float32)


def dispersion_threshold(store: Store) -> float | None:
    """The setting, or else the grounded words' median: dispersion varies too much by extractor for a fixed default."""
    if store.settings.dispersion_threshold is not None or not (version := extractor(store)):
        return store.settings.dispersion_threshold

    def median(_: object) -> list[float | None]:
        rows = store.db.all(select(groundings.c.dispersion).where(current(store, version)).order_by("dispersion"))
        return [rows[len(rows) // 2].dispersion if rows else None]

    threshold: float | None = store.cache.through(["median dispersion", version.id], [generation(store)], median)[0]
    return threshold


def languages(store: Store, version: Version) -> list[dict[str, Any]]:
    """For each language, its number of grounded words and their mean dispersion."""
    query = select(
        groundings.c.lang, func.count().label("words"), func.avg(groundings.c.dispersion).label("dispersion")
    )
    query = query.where(current(store, version)).group_by(groundings.c.lang).order_by(groundings.c.lang)
    return [dict(row._mapping) for row in store.db.all(query)]
