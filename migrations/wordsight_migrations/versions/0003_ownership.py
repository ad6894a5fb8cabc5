"""What the database may delete, what jobs use, and what has been dropped."""

import json
import re
import time

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "loose_objects",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.CheckConstraint("state IN ('writing', 'released')", name=op.f("ck_loose_objects_state")),
        sa.PrimaryKeyConstraint("key", name="pk_loose_objects"),
    )
    job_uses = op.create_table(
        "job_uses",
        sa.Column("reference", sa.String(), nullable=False),
        sa.Column("job_id", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_job_uses_job_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("reference", "job_id", name="pk_job_uses"),
    )
    op.add_column("files", sa.Column("image_prefixes", sa.LargeBinary()))
    op.add_column("files", sa.Column("withdrawn", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("jobs", sa.Column("retried_at", sa.Double()))
    op.add_column("feature_versions", sa.Column("dropped_at", sa.Double()))

    jobs = sa.table("jobs", *map(sa.column, ("id", "status")), *(sa.column(n, sa.JSON) for n in ("params", "progress")))
    unfinished = sa.select(jobs.c.id, jobs.c.params, jobs.c.progress).where(jobs.c.status != "succeeded")
    for job_id, *mentions in op.get_bind().execute(unfinished).all():
        named = set(re.findall(r'"(file-[0-9a-f]{32}|[^"@]{1,200}@[0-9a-f]{12})"', json.dumps(mentions)))
        if named:
            op.bulk_insert(job_uses, [{"reference": reference, "job_id": job_id} for reference in named])

    # An older version than the served one that has no values has lost them to `compact`.
    dropped = """
        UPDATE feature_versions SET dropped_at = :now
        WHERE id < (SELECT v.id FROM feature_versions v WHERE v.name = feature_versions.name AND v.served)
        AND subject = 'image' AND NOT EXISTS (SELECT 1 FROM features WHERE version_id = feature_versions.id)
    """
    op.execute(sa.text(dropped).bindparams(now=time.time()))
