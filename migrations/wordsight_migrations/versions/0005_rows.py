"""A collection's rows get their source, their columns and their history, and collections their counts."""

import hashlib
import unicodedata
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    for name in ("name_key", "id_key", "source_key", "stamp"):
        op.add_column("members", sa.Column(name, sa.BigInteger()))
    op.add_column("members", sa.Column("columns", JSON))
    op.add_column("members", sa.Column("removed_at", sa.Double()))
    op.add_column("collections", sa.Column("pruned_until", sa.Double()))
    _fill_keys()
    with op.batch_alter_table("members", table_kwargs={"sqlite_autoincrement": True}) as members:
        members.drop_constraint("uq_members_collection_id_name_image_id", type_="unique")
        members.alter_column("name_key", nullable=False)
    _partial_index("members_by_name", ["name_key", "source_key"], "removed_at IS NULL")
    _partial_index("members_by_id", ["id_key"], "id_key IS NOT NULL")
    _partial_index("removed_members", ["removed_at"], "removed_at IS NOT NULL")

    op.add_column("annotations", sa.Column("name_key", sa.BigInteger(), nullable=False, server_default="0"))
    with op.batch_alter_table("annotations") as annotations:
        annotations.drop_constraint("pk_annotations", type_="primary")
        annotations.create_primary_key("pk_annotations", ["image_id", "kind", "source", "name_key"])

    op.create_table(
        "column_types",
        sa.Column("id", SERIAL, nullable=False),
        *_of_a_collection("column_types"),
        sa.Column("types", JSON, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_column_types"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_column_types_collection_id", "column_types", ["collection_id"])
    op.create_table(
        "collection_counts",
        *_of_a_collection("collection_counts"),
        sa.Column("counted", sa.BigInteger(), nullable=False),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "counted", name="pk_collection_counts"),
    )
    op.create_table(
        "placeholders",
        sa.Column("image_id", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("image_id", name="pk_placeholders"),
    )
    held = "(SELECT collection_id, image_id FROM members GROUP BY image_id, collection_id) AS held"
    for counts in (
        "SELECT collection_id, -1, count(*) FROM members GROUP BY collection_id",
        f"SELECT collection_id, 0, count(*) FROM {held} GROUP BY collection_id",
        f"""SELECT collection_id, version_id, count(*) FROM {held} JOIN features ON entity = image_id
        WHERE error IS NULL AND version_id IN (SELECT id FROM feature_versions WHERE subject = 'image')
        GROUP BY collection_id, version_id""",
    ):
        op.execute(f"INSERT INTO collection_counts (collection_id, counted, total) {counts}")
    # An archive's unreadable member is now a failure of planning, which a retry reads again.
    op.execute("""UPDATE items SET step = -1 WHERE status = 'failed' AND CAST(data AS TEXT) LIKE '{"failure"%'""")


def _partial_index(name: str, columns: list[str], where: str) -> None:
    op.create_index(name, "members", columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def _of_a_collection(table: str) -> tuple[Any, Any]:
    name = f"fk_{table}_collection_id"
    return (
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.ForeignKeyConstraint(["collection_id"], ["collections.id"], name=name, ondelete="CASCADE"),
    )


def _digest(text: str) -> int:
    data = unicodedata.normalize("NFC", text).encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)


def _fill_keys() -> None:
    """A row came from the source that was being ingested into its collection at the time, if there was just one."""
    connection = op.get_bind()
    jobs = sa.table("jobs", *map(sa.column, ("kind", "started_at", "finished_at")), sa.column("params", JSON))
    ingests = defaultdict(list)
    for job in connection.execute(sa.select(jobs).where(jobs.c.kind == "ingest", jobs.c.started_at.is_not(None))):
        ingests[job.params["collection"]].append(
            (job.started_at, job.finished_at or float("inf"), job.params["source"])
        )
    page = sa.text("""
        SELECT members.id, members.name, external_id, members.created_at, collections.name AS collection
        FROM members JOIN collections ON collections.id = collection_id WHERE members.id > :last
        ORDER BY members.id LIMIT 2000
    """)
    update = sa.text("UPDATE members SET name_key = :name, id_key = :external, source_key = :source WHERE id = :id")
    last = 0
    while rows := connection.execute(page, {"last": last}).all():
        earliest, latest = min(row.created_at for row in rows), max(row.created_at for row in rows)
        spans = {
            name: [span for span in ingests[name] if span[0] <= latest and earliest <= span[1]]
            for name in {row.collection for row in rows}
        }
        changes = []
        for row in rows:
            sources = {source for start, end, source in spans[row.collection] if start <= row.created_at <= end}
            # One image counts as part of its folder.
            source = len(sources) == 1 and sources.pop().removesuffix(f"/{row.name}").rstrip("/")
            keys = {"name": row.name, "external": row.external_id, "source": source}
            changes.append({"id": row.id} | {key: _digest(text) if text else None for key, text in keys.items()})
        connection.execute(update, changes)
        last = rows[-1].id
