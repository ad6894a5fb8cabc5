"""The index of the words in images."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "image_words",
        sa.Column("version_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("image_id", sa.String(), nullable=False),
        sa.Column("term", sa.String(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["version_id", "image_id"],
            ["features.version_id", "features.entity"],
            name="fk_image_words_version_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("version_id", "image_id", "term", name="pk_image_words"),
        sqlite_with_rowid=False,
    )
    op.create_index("images_by_word", "image_words", ["term", "version_id", "score", "image_id"])
