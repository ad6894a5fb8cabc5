"""The id that ties a database to its objects. It is kept in both, and compared before any object is touched."""

import re
import secrets
from itertools import islice

from sqlalchemy import Column, Select, select

from wordsight.errors import Conflict, NotFound
from wordsight.store import tables
from wordsight.store.database import Database
from wordsight.store.objects import Objects, exists
from wordsight.store.sql import upsert

MARKER = "wordsight-store-id"
"""The object that holds the id."""

UNFINISHED_COPY = "unfinished copy"
"""In `state` while another store is being copied into this one."""

KEY_COLUMNS: dict[str, Column[str]] = {
    "images/": tables.images.c.location,
    "shards/": tables.shards.c.key,
    "indexes/": tables.search_indexes.c.key,
    "files/": tables.files.c.key,
    "models/": tables.models.c.key,
}
"""Under each prefix of the objects, the column that points at them."""

_ID = select(tables.state.c.value).where(tables.state.c.name == "store id")
_WORDSIGHT_KEY = re.compile(
    r"(images/../\w{64}|shards/\d+/shard|files/file-\w{32}|models/\w{64})-[0-9a-f]{12}(\.\w{8})?"
)
_FORCE = "To go on with these objects all the same, run `wordsight migrate --force`."


class ObjectsMissing(Conflict):
    """The database points at objects, and none is where the settings lead."""


def key_tag(store_id: str) -> str:
    """The ending of every key that a store writes."""
    return f".{store_id[:8]}"


def stored_id(db: Database) -> str | None:
    row = db.first(_ID)
    return row.value if row else None


def is_unfinished_copy(db: Database) -> bool:
    return db.first(select(tables.state).filter_by(name=UNFINISHED_COPY)) is not None


def marked_id(objects: Objects) -> str | None:
    try:
        return objects.get(MARKER).decode(errors="replace").strip()
    except NotFound:
        return None


def select_keys(column: Column[str]) -> Select[str]:
    """Of our own objects, and so without the images that were left in place."""
    return select(column).where(column.not_like("s3://%"))


def sample_keys(db: Database, count: int) -> list[str]:
    """Of each kind, up to twice `count` keys that rows point at."""
    queries = (
        select_keys(column).order_by(order).limit(count)
        for column in KEY_COLUMNS.values()
        for order in (column.asc(), column.desc())
    )
    return list(dict.fromkeys(row[0] for query in queries for row in db.all(query)))


def belong_together(db: Database, objects: Objects) -> bool:
    """By their ids, or where either has none, by whether the objects hold what the database points at."""
    marked, stored = marked_id(objects), stored_id(db)
    if marked and stored:
        return marked == stored
    return any(exists(objects, key) for key in sample_keys(db, 4))


def holds_a_store(objects: Objects) -> bool:
    firsts = (key for prefix in KEY_COLUMNS for key, _ in islice(objects.scan(prefix), 1000))
    return marked_id(objects) is not None or any(map(_WORDSIGHT_KEY.fullmatch, firsts))


def tie(db: Database, objects: Objects, *, force: bool = False, new_id: str | None = None) -> str:
    """The store's id, which is written to whichever side lacks it. Refuses objects that are not the database's."""
    # The marker is written last and read first, so a process that is tying them at this moment misleads no other.
    marked, stored = marked_id(objects), stored_id(db)
    if marked and marked == stored:
        return marked
    if belong_together(db, objects):
        stored = stored or marked
    elif not force:
        _check_both_are_new(db, objects, marked)
    with db.write() as connection:
        insert = upsert(connection, tables.state).values(
            name="store id", value=stored or new_id or secrets.token_hex(16)
        )
        connection.execute(insert.on_conflict_do_nothing())
        store_id: str = connection.scalars(_ID).one()
    objects.prepare()
    objects.put(MARKER, store_id.encode())
    return store_id


def _check_both_are_new(db: Database, objects: Objects, marked: str | None) -> None:
    if not marked and sample_keys(db, 1):
        raise ObjectsMissing(
            f"This store's objects are missing from {objects}. Put them back, or correct WORDSIGHT_HOME or the "
            f"WORDSIGHT_S3_ variables. {_FORCE}"
        )
    is_unused = stored_id(db) is None and db.first(select(tables.jobs.c.id)) is None
    if marked or (is_unused and holds_a_store(objects) and stored_id(db) is None):
        raise Conflict(
            f"The objects in {objects} belong to another database. Put that database back, or correct "
            f"WORDSIGHT_DATABASE_URL or WORDSIGHT_S3_BUCKET. {_FORCE}"
        )
