"""Changes to a job's chunks. Each runs inside a transaction that has locked the job's row first."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from wordsight.jobs.kind import Kind
from wordsight.store.sql import batched, now
from wordsight.store.tables import chunks, items, jobs


def add_chunk(connection: Connection, job_id: str, kind: Kind[Any], phase: str, step: int = 0) -> int:
    queue = kind.steps[step].queue if phase == "items" else kind.finish_queue if phase == "finish" else "fetch"
    insert = chunks.insert().returning(chunks.c.id)
    return int(connection.scalars(insert, {"job_id": job_id, "phase": phase, "step": step, "queue": queue}).one())


def add_item_chunks(
    connection: Connection, job_id: str, kind: Kind[Any], step: int, item_ids: Sequence[int], size: int
) -> None:
    for batch in batched(item_ids, size):
        chunk_id = add_chunk(connection, job_id, kind, "items", step)
        connection.execute(items.update().where(items.c.id.in_(batch)).values(chunk_id=chunk_id, step=step))


def add_counts(connection: Connection, job_id: str, counts: dict[str, int]) -> None:
    if changes := {name: jobs.c[name] + count for name, count in counts.items() if count}:
        connection.execute(jobs.update().where(jobs.c.id == job_id).values(changes))


def finish_if_last(connection: Connection, job_id: str, kind: Kind[Any]) -> None:
    """Queue the job's finish once nothing else is left."""
    if connection.scalar(select(chunks.c.id).where(chunks.c.job_id == job_id).limit(1)) is None:
        add_chunk(connection, job_id, kind, "finish")


def end_job(connection: Connection, job_id: str, status: str, **columns: Any) -> None:
    """Removing the chunks is also what stops the workers that hold them."""
    connection.execute(chunks.delete().where(chunks.c.job_id == job_id))
    connection.execute(
        jobs.update().where(jobs.c.id == job_id).values(status=status, finished_at=now(), outage=None, **columns)
    )
