"""Grounded words and imported word vectors."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "groundings",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("version_id", SERIAL, nullable=False),
        sa.Column("word", sa.String(), nullable=False),
        sa.Column("lang", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("dispersion", sa.Double(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["version_id"], ["feature_versions.id"], name="fk_groundings_version_id"),
        sa.PrimaryKeyConstraint("id", name="pk_groundings"),
        sa.UniqueConstraint("version_id", "word", "lang", name="uq_groundings_version_id_word_lang"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "word_images",
        sa.Column("grounding_id", SERIAL, nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["grounding_id"], ["groundings.id"], name="fk_word_images_grounding_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name="fk_word_images_image_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("grounding_id", "rank", name="pk_word_images"),
    )
    op.create_index("ix_word_images_image_id", "word_images", ["image_id"])
    op.create_table(
        "word_spaces",
        sa.Column("lang", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("space_id", SERIAL, nullable=False),
        sa.Column("matrix", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["space_id"], ["feature_versions.id"], name="fk_word_spaces_space_id"),
        sa.PrimaryKeyConstraint("lang", name="pk_word_spaces"),
    )
