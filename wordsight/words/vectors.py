"""Imported word vectors: one space for each language, and the matrix that carries it into another's."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import func, select

from wordsight.encoders.arrays import Floats, unit
from wordsight.errors import Conflict, NotFound
from wordsight.store import features, tables, versions
from wordsight.store.sql import PAGE, storable, upsert
from wordsight.store.store import Store
from wordsight.store.tables import word_spaces
from wordsight.store.versions import Version
from wordsight.words import upkeep

_entity = tables.features.c.entity


class Space(NamedTuple):
    lang: str
    stored: Version
    id: int
    """Two languages' vectors can be compared if this is the same."""
    matrix: str | None

    @property
    def version(self) -> str:
        return "-".join(filter(None, (self.stored.version, self.matrix)))


def spaces(store: Store) -> dict[str, Space]:
    rows = store.db.all(select(word_spaces).order_by(word_spaces.c.lang))
    return {row.lang: Space(row.lang, register(store, row.lang, row.version), row.space_id, row.matrix) for row in rows}


def space_of(store: Store, lang: str) -> Space:
    if space := spaces(store).get(lang):
        return space
    raise NotFound(f"No vectors are imported for {lang!r}. Run `wordsight vectors import FILE --lang {lang}`.")


def register(store: Store, lang: str, digest: str) -> Version:
    return versions.register(store, "word", f"vectors.{lang}", digest, {})


def add(store: Store, version: Version, entries: Mapping[str, Floats]) -> None:
    """A word that the version already has keeps its vector."""
    features.put(store, version, {storable(word): vector for word, vector in entries.items()})


def size(store: Store, version: Version) -> int:
    return int(store.db.all(select(func.count()).where(tables.features.c.version_id == version.id))[0][0])


def serve(store: Store, lang: str, version: Version) -> None:
    """Make these the language's vectors, and drop those that it had."""
    before = spaces(store).get(lang)
    if before and before.stored == version:
        return
    with store.db.write() as connection:
        row = {"version": version.version, "space_id": version.id, "matrix": None}
        insert = upsert(connection, word_spaces).values(lang=lang, **row)
        connection.execute(insert.on_conflict_do_update(index_elements=["lang"], set_=row))
        upkeep.next_generation(connection)
    store.wait_for_replicas()
    if before:
        discard(store, before.stored)


def remove(store: Store, lang: str) -> None:
    """Go back to the encoder's vectors for this language."""
    space = space_of(store, lang)
    with store.db.write() as connection:
        connection.execute(word_spaces.delete().filter_by(lang=lang))
        upkeep.next_generation(connection)
    store.wait_for_replicas()
    discard(store, space.stored)


def discard(store: Store, version: Version) -> None:
    """Drop vectors unless they are served. `compact` then takes them out of their shards."""
    if any(space.stored == version for space in spaces(store).values()):
        return
    own = tables.features.c.version_id == version.id
    while page := [row.entity for row in store.db.all(select(_entity).where(own).limit(PAGE))]:
        with store.db.write() as connection:
            connection.execute(tables.features.delete().where(own, _entity.in_(page)))


def carry(store: Store, space: Space, target: Space, matrix: Floats) -> None:
    """Serve `space` through `matrix` from now on."""
    digest = hashlib.sha256(matrix.tobytes()).hexdigest()[:12]
    features.put(store, _matrices(store), {digest: matrix})
    with store.db.write() as connection:
        unchanged = word_spaces.update().filter_by(lang=space.lang, version=space.stored.version)
        if not connection.execute(unchanged.values(space_id=target.id, matrix=digest)).rowcount:
            raise Conflict(f"The vectors of {space.lang!r} were replaced while they were being aligned.")
        upkeep.next_generation(connection)
    store.wait_for_replicas()


def get(store: Store, space: Space, wanted: Sequence[str]) -> dict[str, Floats]:
    """The vectors of those words that have one: as imported, or of unit length and carried through the matrix."""
    found = features.get(store, space.stored, [storable(word) for word in wanted])
    if not found or not space.matrix:
        return found
    rows = unit(np.array(list(found.values())))
    if (matrix := features.get(store, _matrices(store), [space.matrix]).get(space.matrix)) is None:
        raise Conflict(f"The translation matrix of {space.lang!r} is damaged. Run `wordsight vectors align` again.")
    return dict(zip(found, rows @ matrix.reshape(rows.shape[1], -1), strict=True))


def blocks(store: Store, space: Space) -> Iterator[tuple[list[str], Floats]]:
    """The whole vocabulary, a shard's worth at a time."""
    shards = select(tables.shards.c.id).where(tables.shards.c.version_id == space.stored.id)
    for (shard_id,) in store.db.all(shards):
        for page in store.db.pages(select(_entity).where(tables.features.c.shard_id == shard_id), _entity):
            if found := get(store, space, [row.entity for row in page]):
                yield list(found), np.array(list(found.values()))


def _matrices(store: Store) -> Version:
    return versions.register(store, "word", "translation", "1", {})
