"""Collections of texts, and their rows."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.create_table(
        "text_collections",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("types", JSON, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_text_collections"),
        sa.UniqueConstraint("name", name="uq_text_collections_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "texts",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("collection_id", SERIAL, nullable=False),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("id_key", "entity", "external_id")),
        sa.Column("columns", JSON, nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["collection_id"], ["text_collections.id"], name="fk_texts_collection_id"),
        sa.PrimaryKeyConstraint("id", name="pk_texts"),
        sa.UniqueConstraint("collection_id", "id_key", name="uq_texts_collection_id_id_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_texts_collection_id_id", "texts", ["collection_id", "id"])
    op.create_index("ix_texts_entity", "texts", ["entity"])
