"""Recording what each phase of a job gives: planned items, their outcomes, and the result."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import structlog
from sqlalchemy import bindparam

from wordsight.jobs.chunks import add_chunk, add_counts, add_item_chunks, end_job, finish_if_last
from wordsight.jobs.kind import Item, Kind, Outcome, forward
from wordsight.jobs.leases import Lease
from wordsight.jobs.rows import PLANNING, item_key, lock_job
from wordsight.jobs.run import Run, checkpoint_key
from wordsight.store.sql import batched, storable, upsert
from wordsight.store.tables import chunks, items, jobs

log = structlog.get_logger()


def plan(lease: Lease, kind: Kind[Any], run: Run, params: Any, dispatch: Callable[[], None]) -> None:
    assert kind.plan is not None
    for batch in batched(kind.plan(run, params), kind.chunk_size):
        with lease.committing(last=False) as connection:
            chunk_id = add_chunk(connection, lease.job_id, kind, "items") if kind.steps else None
            insert = upsert(connection, items).on_conflict_do_nothing().returning(items.c.status, items.c.size)
            added = connection.execute(insert, [_item_row(lease, chunk_id, item) for item in batch]).all()
            if not any(row.status == "pending" for row in added):
                connection.execute(chunks.delete().where(chunks.c.id == chunk_id))
            counts = _count_by_status([(row.status, row.size) for row in added])
            add_counts(connection, lease.job_id, counts | {"total": sum(row.size for row in added)})
        dispatch()
    with lease.committing() as connection:
        connection.execute(jobs.update().where(jobs.c.id == lease.job_id).values(planned=True))
        finish_if_last(connection, lease.job_id, kind)


def _item_row(lease: Lease, chunk_id: int | None, item: Item) -> dict[str, Any]:
    key = item_key(item.key or [item.name, item.data])
    row = {"job_id": lease.job_id, "key": key, "name": storable(item.name), "size": item.size}
    if item.outcome:
        return row | _outcome_columns(item.outcome, item.data) | {"step": PLANNING}
    return row | _outcome_columns(forward(item.data), item.data) | {"step": 0, "chunk_id": chunk_id}


def _outcome_columns(outcome: Outcome, data: Any) -> dict[str, Any]:
    """An item's columns after an outcome. A failed item keeps its data, for a retry."""
    texts = {"cause": outcome.cause, "host": outcome.host, "detail": outcome.detail}
    kept = {"status": outcome.status, "data": data if outcome.status == "failed" else outcome.data, "chunk_id": None}
    return kept | {column: text and storable(text) for column, text in texts.items()}


def _count_by_status(ended: Sequence[tuple[str, int]]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for status, size in ended:
        counts[status] += size
    return {status: counts[status] for status in ("done", "skipped", "failed")}


def record_outcomes(lease: Lease, kind: Kind[Any], rows: list[Any], outcomes: Sequence[Outcome]) -> None:
    pairs = list(zip(rows, outcomes, strict=True))
    with lease.committing() as connection:
        update = items.update().where(items.c.id == bindparam("item_id"))
        connection.execute(
            update, [{"item_id": row.id} | _outcome_columns(outcome, row.data) for row, outcome in pairs]
        )
        if restarting := [row.id for row, outcome in pairs if outcome.restart]:
            connection.execute(items.update().where(items.c.id.in_(restarting)).values(step=0))
        add_counts(connection, lease.job_id, _count_by_status([(outcome.status, row.size) for row, outcome in pairs]))
        if onward := [row.id for row, outcome in pairs if outcome.status == "pending"]:
            add_item_chunks(connection, lease.job_id, kind, lease.step + 1, onward, kind.chunk_size)
        else:
            finish_if_last(connection, lease.job_id, kind)


def finish(lease: Lease, result: dict[str, Any] | None) -> None:
    with lease.committing() as connection:
        job = lock_job(connection, lease.job_id)
        if job.failed and job.failed == job.total:
            end_job(connection, job.id, "failed", result=result, error="Every item failed.")
        else:
            end_job(connection, job.id, "succeeded", result=result)
    lease.store.objects.delete([checkpoint_key(lease.job_id)])
    log.info("job finished", kind=job.kind, done=job.done, skipped=job.skipped, failed=job.failed)
