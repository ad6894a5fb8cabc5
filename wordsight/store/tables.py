"""The metadata tables. Times are seconds since 1970, by the database's clock."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    UniqueConstraint,
    false,
    text,
)

from wordsight.store.sql import digest, now

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

Serial = BigInteger().with_variant(Integer(), "sqlite")
Json = JSON(none_as_null=True)


def _serial_id() -> Column[int]:
    return Column("id", Serial, primary_key=True)


def created_at() -> Column[Any]:
    return Column("created_at", Double, nullable=False, default=now())


def _digest_of(column: str) -> Any:
    return lambda insert: None if (value := insert.get_current_parameters().get(column)) is None else digest(value)


def _one_of(column: str, *values: str) -> CheckConstraint:
    return CheckConstraint(f"{column} IN {values!r}", name=column)


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


state = Table(
    "state",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)

# Objects that no row points at: see `ledger`.
loose_objects = Table(
    "loose_objects",
    metadata,
    Column("key", String, primary_key=True),
    Column("state", String, nullable=False),
    created_at(),
    _one_of("state", "writing", "released"),
)

images = Table(
    "images",
    metadata,
    Column("id", String, primary_key=True),
    # A key in our object store, or the s3:// address of an image that was left in place.
    Column("location", String, nullable=False, index=True),
    Column("size", BigInteger, nullable=False),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("media_type", String, nullable=False),
    created_at(),
)
is_in_place = images.c.location.startswith("s3://")

collections = Table(
    "collections",
    metadata,
    _serial_id(),
    Column("name", String, nullable=False, unique=True),
    created_at(),
    # Its rows can be read as they were at this time or later.
    Column("pruned_until", Double),
    sqlite_autoincrement=True,
)

# The rows of collections, with those that were changed or removed. Read them through `catalogue.selected`.
members = Table(
    "members",
    metadata,
    _serial_id(),
    Column("collection_id", ForeignKey("collections.id"), nullable=False),
    Column("image_id", ForeignKey("images.id"), nullable=False, index=True),
    Column("name", String, nullable=False),
    Column("external_id", String),
    Column("url", String),
    Column("licence", String),
    Column("attribution", String),
    Column("columns", Json),
    # Rows are found by digests, since an index cannot hold a long text. See `row_matching`.
    Column("name_key", BigInteger, nullable=False, default=_digest_of("name")),
    Column("id_key", BigInteger, default=_digest_of("external_id")),
    Column("source_key", BigInteger),
    Column("stamp", BigInteger),
    created_at(),
    Column("removed_at", Double),
    Index(None, "collection_id", "id"),
    _partial_index("members_by_name", "name_key", "source_key", where="removed_at IS NULL"),
    _partial_index("members_by_id", "id_key", where="id_key IS NOT NULL"),
    _partial_index("removed_members", "removed_at", where="removed_at IS NOT NULL"),
    sqlite_autoincrement=True,
)
is_current = members.c.removed_at.is_(None)

# A collection's columns, recorded again each time that they change.
column_types = Table(
    "column_types",
    metadata,
    _serial_id(),
    Column("collection_id", ForeignKey("collections.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("types", Json, nullable=False),
    created_at(),
    sqlite_autoincrement=True,
)

collection_counts = Table(
    "collection_counts",
    metadata,
    Column("collection_id", ForeignKey("collections.id", ondelete="CASCADE"), primary_key=True),
    # `counts.ROWS`, `counts.IMAGES`, or the id of a feature version.
    Column("counted", BigInteger, primary_key=True, autoincrement=False),
    Column("total", BigInteger, nullable=False),
)

# Pictures that hosts were found to show in place of missing ones.
placeholders = Table("placeholders", metadata, Column("image_id", String, primary_key=True))

annotations = Table(
    "annotations",
    metadata,
    Column("image_id", ForeignKey("images.id", ondelete="CASCADE"), primary_key=True),
    Column("kind", String, primary_key=True),
    Column("source", String, primary_key=True),
    Column("name_key", BigInteger, primary_key=True, autoincrement=False, server_default="0"),
    Column("value", Json, nullable=False),
)

text_collections = Table(
    "text_collections",
    metadata,
    _serial_id(),
    Column("name", String, nullable=False, unique=True),
    Column("size", BigInteger, nullable=False),
    Column("types", Json, nullable=False),
    created_at(),
    sqlite_autoincrement=True,
)

texts = Table(
    "texts",
    metadata,
    _serial_id(),
    Column("collection_id", ForeignKey("text_collections.id"), nullable=False),
    # A digest of `external_id`, which may be too long to index.
    Column("id_key", String, nullable=False),
    # The text's key in `features`.
    Column("entity", String, nullable=False, index=True),
    Column("external_id", String, nullable=False),
    Column("columns", Json, nullable=False),
    Column("text", String, nullable=False),
    created_at(),
    UniqueConstraint("collection_id", "id_key"),
    Index(None, "collection_id", "id"),
    sqlite_autoincrement=True,
)

feature_versions = Table(
    "feature_versions",
    metadata,
    _serial_id(),
    Column("subject", String, nullable=False),
    Column("name", String, nullable=False),
    Column("version", String, nullable=False),
    Column("spec", Json, nullable=False),
    Column("served", Boolean, nullable=False, default=False),
    # When `compact` last removed its values.
    Column("dropped_at", Double),
    created_at(),
    UniqueConstraint("subject", "name", "version"),
    _one_of("subject", "image", "word", "text"),
    _partial_index("one_served_version", "name", where="served", unique=True),
    sqlite_autoincrement=True,
)

shards = Table(
    "shards",
    metadata,
    _serial_id(),
    Column("version_id", ForeignKey("feature_versions.id"), nullable=False, index=True),
    Column("key", String, nullable=False, unique=True),
    Column("size", BigInteger, nullable=False),
    sqlite_autoincrement=True,
)

features = Table(
    "features",
    metadata,
    Column("version_id", ForeignKey("feature_versions.id"), primary_key=True),
    Column("entity", String, primary_key=True),
    # A row is a vector (the next four columns), a JSON value, or the error that left it with neither.
    Column("shard_id", ForeignKey("shards.id"), index=True),
    Column("start", BigInteger),
    Column("length", Integer),
    Column("checksum", BigInteger),
    Column("value", Json),
    Column("error", String),
    created_at(),
    _partial_index("failed_features", "error", where="error IS NOT NULL"),
    sqlite_with_rowid=False,
)

# The words of each value of the `text` feature, with people's corrections, as `search --word` looks them up.
image_words = Table(
    "image_words",
    metadata,
    Column("version_id", Serial, primary_key=True, autoincrement=False),
    Column("image_id", String, primary_key=True),
    Column("term", String, primary_key=True),
    Column("score", Double, nullable=False),
    ForeignKeyConstraint(["version_id", "image_id"], ["features.version_id", "features.entity"], ondelete="CASCADE"),
    Index("images_by_word", "term", "version_id", "score", "image_id"),
    sqlite_with_rowid=False,
)

# An index outlives its collection until `compact`, as the vectors in shards do.
search_indexes = Table(
    "search_indexes",
    metadata,
    Column("collection_id", BigInteger, primary_key=True),
    Column("version_id", BigInteger, primary_key=True),
    Column("key", String, nullable=False),
    # The start, length and checksum of each part of the object.
    Column("parts", Json, nullable=False),
    Column("rows", BigInteger, nullable=False),
    # How many vectors it has ever taken in, by which a process tells how far behind its own it is.
    Column("added", BigInteger, nullable=False),
    created_at(),
)

groundings = Table(
    "groundings",
    metadata,
    _serial_id(),
    Column("version_id", ForeignKey("feature_versions.id"), nullable=False),
    Column("word", String, nullable=False),
    Column("lang", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("size", Integer, nullable=False),
    Column("dispersion", Double, nullable=False),
    Column("source", String, nullable=False),
    UniqueConstraint("version_id", "word", "lang"),
    sqlite_autoincrement=True,
)

word_images = Table(
    "word_images",
    metadata,
    Column("grounding_id", ForeignKey("groundings.id", ondelete="CASCADE"), primary_key=True),
    Column("rank", Integer, primary_key=True),
    Column("image_id", ForeignKey("images.id", ondelete="CASCADE"), nullable=False, index=True),
)


word_spaces = Table(
    "word_spaces",
    metadata,
    Column("lang", String, primary_key=True),
    Column("version", String, nullable=False),
    # The vectors whose space these are served in: their own, or those that `matrix` leads to.
    Column("space_id", ForeignKey("feature_versions.id"), nullable=False),
    Column("matrix", String),
)


files = Table(
    "files",
    metadata,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("key", String, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("is_folder", Boolean, nullable=False),
    # The images that it holds, once `images.copies` has looked.
    Column("image_prefixes", LargeBinary),
    # It holds a deleted image, and stays only until the job that reads it has ended.
    Column("withdrawn", Boolean, nullable=False, server_default=false()),
    created_at(),
)

models = Table(
    "models",
    metadata,
    _serial_id(),
    Column("task", String, nullable=False),
    Column("name", String, nullable=False),
    Column("number", Integer, nullable=False),
    Column("kind", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("key", String, nullable=False),
    Column("record", Json, nullable=False),
    Column("job_id", String, unique=True),
    created_at(),
    UniqueConstraint("task", "name", "number"),
    _one_of("task", "similarity", "rerank"),
)

promotions = Table(
    "promotions",
    metadata,
    _serial_id(),
    Column("task", String, nullable=False),
    Column("alias", String, nullable=False),
    Column("target", String, nullable=False),
    created_at(),
    sqlite_autoincrement=True,
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("digest", String, nullable=False),
    Column("scopes", Json, nullable=False),
    Column("revoked_at", Double),
    created_at(),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("params", Json, nullable=False),
    Column("idempotency_key", String, unique=True),
    # Submitted from this machine's own command line, and so free to read any path.
    Column("trusted", Boolean, nullable=False),
    # Otherwise, the WORDSIGHT_ALLOWED_FOLDERS of the server that took it. Null in jobs of 0.1.0.
    Column("allowed_folders", Json),
    # Why a chunk was last put back to wait for the store. Cleared once the store answers.
    Column("outage", String),
    Column("status", String, nullable=False, default="queued", index=True),
    Column("planned", Boolean, nullable=False, default=False),
    *(Column(count, BigInteger, nullable=False, default=0) for count in ("total", "done", "skipped", "failed")),
    Column("progress", Json),
    Column("result", Json),
    Column("error", String),
    Column("error_status", Integer),
    created_at(),
    Column("retried_at", Double),
    Column("started_at", Double),
    Column("finished_at", Double),
    _one_of("status", "queued", "running", "succeeded", "failed", "cancelled"),
)

job_uses = Table(
    "job_uses",
    metadata,
    Column("reference", String, primary_key=True),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
)

workers = Table(
    "workers",
    metadata,
    Column("name", String, primary_key=True),
    Column("queues", Json, nullable=False),
    Column("version", String, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("only_job", String),
    Column("seen_at", Double, nullable=False),
)

# Only work still to do: a chunk's row goes when the chunk ends.
chunks = Table(
    "chunks",
    metadata,
    _serial_id(),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    Column("phase", String, nullable=False),
    Column("step", Integer, nullable=False, default=0),
    Column("queue", String, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("owner", String),
    Column("lease_until", Double, nullable=False, default=0),
    Column("sent_at", Double),
    Index(None, "job_id", "queue", "id"),
    _partial_index("sent_chunks", "job_id", where="sent_at IS NOT NULL"),
    _one_of("phase", "plan", "items", "finish"),
    _one_of("queue", "fetch", "extract", "train"),
    sqlite_autoincrement=True,
)

items = Table(
    "items",
    metadata,
    _serial_id(),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    Column("key", String, nullable=False),
    Column("chunk_id", BigInteger),
    Column("step", Integer, nullable=False, default=0),
    Column("name", String, nullable=False),
    Column("data", Json),
    Column("size", Integer, nullable=False),
    Column("status", String, nullable=False, default="pending"),
    Column("cause", String),
    Column("host", String),
    Column("detail", String),
    UniqueConstraint("job_id", "key"),
    Index(None, "job_id", "id"),
    _partial_index("failed_items", "job_id", "status", "id", where="status = 'failed'"),
    _partial_index("chunked_items", "chunk_id", where="chunk_id IS NOT NULL"),
    _one_of("status", "pending", "done", "skipped", "failed"),
)
