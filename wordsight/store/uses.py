"""The files and feature versions that each job reads, so that nothing removes them while it is unfinished."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, exists

from wordsight.schemas.jobs import ACTIVE
from wordsight.store.sql import upsert
from wordsight.store.tables import job_uses, jobs


def record(connection: Connection, job_id: str, references: Iterable[str]) -> None:
    """A reference is a file's id or a `name@version`."""
    if rows := [{"job_id": job_id, "reference": reference} for reference in references]:
        connection.execute(upsert(connection, job_uses).on_conflict_do_nothing(), rows)


def is_in_use(reference: ColumnElement[str] | str) -> ColumnElement[bool]:
    return exists().where(job_uses.c.reference == reference, job_uses.c.job_id == jobs.c.id, jobs.c.status.in_(ACTIVE))
