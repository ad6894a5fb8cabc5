"""Feature values of any entity: vectors in shards, labels and text in the database."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, case, or_, select

from wordsight.errors import WordsightError
from wordsight.store import counts, ledger, shards, state, tables, versions
from wordsight.store.shards import Place
from wordsight.store.sql import batched, now, storable, upsert
from wordsight.store.store import Store
from wordsight.store.tables import features
from wordsight.store.versions import Version

DAMAGED = "damaged"
"""The error of a row whose shard failed its checksum. Such a row counts as missing."""
_PAYLOAD = ("shard_id", "start", "length", "checksum", "value", "error")


@dataclass(frozen=True)
class Failed:
    """In place of a value that could not be extracted."""

    error: str


Indexer = Callable[[Connection, int, Sequence[str]], None]
"""Brings a table up to date with these entities' values of a version, in the transaction that stores them."""


def put(store: Store, version: Version, values: Mapping[str, Any], index: Indexer | None = None) -> None:
    """Store arrays, JSON values or failures by entity. A value that is there is never replaced; a failure is."""
    rows: dict[str, dict[str, Any]] = {}
    vectors: dict[str, bytes] = {}
    for entity, value in sorted(values.items()):
        row = rows[entity] = {"version_id": version.id, "entity": entity} | dict.fromkeys(_PAYLOAD)
        if isinstance(value, np.ndarray):
            vectors[entity] = value.astype("<f4", copy=False).tobytes()
        elif isinstance(value, Failed):
            row["error"] = storable(value.error)[:500]  # The column is indexed, and PostgreSQL limits those.
        else:
            row["value"] = value
    places = write_shard(store, version.id, list(vectors.values()))
    with store.db.write() as connection:
        for entity, columns in zip(vectors, record_shard(connection, version.id, places), strict=True):
            rows[entity] |= columns
        insert = upsert(connection, features)
        # A repaired value keeps its date, so that exports with a cut-off still hold it.
        first_stored = case((features.c.error == DAMAGED, features.c.created_at), else_=now())
        insert = insert.on_conflict_do_update(
            index_elements=list(features.primary_key),
            set_={column: insert.excluded[column] for column in _PAYLOAD} | {"created_at": first_stored},
            # A damaged row may only be out of reach for now, so a failure does not take its place.
            where=features.c.error.is_not(None) & (features.c.shard_id.is_(None) | insert.excluded.error.is_(None)),
        )
        with counts.following(connection, rows if version.subject == "image" else ()) as held:
            # Deletion wins over an extraction that was under way.
            for batch in batched(entity for entity in rows if entity in held or version.subject != "image"):
                connection.execute(insert, [rows[entity] for entity in batch])
                if index:
                    index(connection, version.id, batch)
        if not vectors:
            state.record_write(store, connection, version.id)


def write_shard(store: Store, version_id: int, vectors: Sequence[bytes]) -> list[Place]:
    if not vectors:
        return []
    (key,) = ledger.reserve(store, [f"shards/{version_id}/shard"])
    return shards.write(store.objects, key, vectors)


def record_shard(connection: Connection, version_id: int, places: Sequence[Place]) -> list[dict[str, int]]:
    """Add the row of a shard that was just written, and return the columns that point at each of its vectors."""
    if not places:
        return []
    last = places[-1]
    ledger.keep(connection, [last.key])
    insert = tables.shards.insert().values(version_id=version_id, key=last.key, size=last.start + last.length)
    shard_id = connection.execute(insert.returning(tables.shards.c.id)).scalar_one()
    return [{"shard_id": shard_id, "start": p.start, "length": p.length, "checksum": p.checksum} for p in places]


def get(store: Store, version: Version, entities: Sequence[str]) -> dict[str, Any]:
    """The stored values: a flat float32 array, a JSON value or `Failed`. Missing entities are left out."""
    found: dict[str, Any] = {}
    for batch in batched(dict.fromkeys(entities)):
        # A vector that cannot be read may have just been moved by `compact`, so look it up once more.
        if (unread := _read(store, version, batch, found)) and (unread := _read(store, version, list(unread), found)):
            _mark(store, version, unread, DAMAGED)
    return found


def _read(store: Store, version: Version, entities: list[str], found: dict[str, Any]) -> dict[str, int]:
    """Add to `found`, and return the shard of each entity whose vector has newly failed to read."""
    query = select(features, tables.shards.c.key).outerjoin(tables.shards, features.c.shard_id == tables.shards.c.id)
    places = {}
    for row in store.db.all(query.where(features.c.version_id == version.id, features.c.entity.in_(entities))):
        if row.key:
            places[Place(row.key, row.start, row.length, row.checksum)] = row
        else:
            found[row.entity] = row.value if row.error is None else Failed(row.error)
    vectors = shards.read(store.objects, list(places)) if places else {}
    found |= {places[place].entity: np.frombuffer(vector, "<f4") for place, vector in vectors.items()}
    if restored := {row.entity: row.shard_id for place, row in places.items() if row.error and place in vectors}:
        _mark(store, version, restored, None)
    return {row.entity: row.shard_id for place, row in places.items() if not row.error and place not in vectors}


def _mark(store: Store, version: Version, shard_of: dict[str, int], error: str | None) -> None:
    unmoved = features.update().where(
        features.c.version_id == version.id,
        features.c.entity.in_(shard_of),
        features.c.shard_id.in_(set(shard_of.values())),
    )
    with store.db.write() as connection, counts.following(connection, shard_of):
        connection.execute(unmoved.values(error=error))


def present(store: Store, version: Version, entities: Sequence[str]) -> set[str]:
    """The entities that have a value, found without reading any shard."""
    query = select(features.c.entity, features.c.error).where(features.c.version_id == version.id)
    rows = (row for batch in batched(entities) for row in store.db.all(query.where(features.c.entity.in_(batch))))
    return {row.entity for row in rows if row.error is None}


def as_of(store: Store, version: Version, entities: Sequence[str], until: float) -> dict[str, Any]:
    """The values that were stored by this time. Raises if one of them can no longer be read."""
    valued = or_(features.c.error.is_(None), features.c.error == DAMAGED)
    query = select(features.c.entity).where(features.c.version_id == version.id, features.c.created_at <= until, valued)

    def stored(wanted: Iterable[str]) -> list[str]:
        return [row[0] for batch in batched(wanted) for row in store.db.all(query.where(features.c.entity.in_(batch)))]

    values = get(store, version, expected := stored(entities))
    # Asked again, since an entity may just have been deleted.
    if lost := stored(entity for entity in expected if entity not in values):
        raise WordsightError(
            f"Stored vectors of {version.reference} are missing from {store.objects}, or damaged, such as that of "
            f"{lost[0]}. Restore the objects, or run `wordsight backfill --features {version.reference}`."
        )
    return values


def text_entity(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def text_vectors(
    store: Store, name: str, version: str, texts: Sequence[str], encode: Callable[[list[str]], NDArray[np.float32]]
) -> NDArray[np.float32]:
    """[len(texts), dim] vectors from an encoder too slow to ask twice. `version` must name all that they depend on."""
    known = versions.register(store, "text", name, version, {})
    entities = [text_entity(text) for text in texts]
    found = get(store, known, entities)
    missing = {entity: text for entity, text in zip(entities, texts, strict=True) if entity not in found}
    for batch in batched(missing, 512):
        fresh = dict(zip(batch, encode([missing[entity] for entity in batch]), strict=True))
        put(store, known, fresh)
        found |= fresh
    return np.array([found[entity] for entity in entities], np.float32)
