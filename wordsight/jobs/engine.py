"""What every worker repeats: claim a chunk, work on it, record what happened."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import structlog
from sqlalchemy import select

from wordsight.errors import Misconfigured, StoreAway, Unstorable, WordsightError
from wordsight.jobs import phases
from wordsight.jobs.chunks import add_item_chunks, end_job
from wordsight.jobs.discovery import find_kind
from wordsight.jobs.kind import Outcome, Queue, failed
from wordsight.jobs.leases import HERE, Lease, claim
from wordsight.jobs.pool import Pool
from wordsight.jobs.records import note_what_is_kept
from wordsight.jobs.rows import JobRow, lock_job
from wordsight.jobs.run import Run
from wordsight.jobs.task import Interrupted
from wordsight.store.sql import now, storable
from wordsight.store.store import Store
from wordsight.store.tables import items, jobs

PROBE_KEY = "wordsight-probe"

log = structlog.get_logger()


def step(
    store: Store,
    chunk_id: int,
    dispatch: Callable[[], None] = lambda: None,
    worker: str = HERE,
    abandon: Callable[[], None] | None = None,
    pool: Pool | None = None,
    queues: Collection[Queue] = (),
) -> bool:
    """`work_on` a chunk if it can be claimed in the `worker`'s name, and say whether it could."""
    if lease := claim(store, chunk_id, worker):
        work_on(lease, dispatch, abandon, pool, queues)
    return lease is not None


def work_on(
    lease: Lease,
    dispatch: Callable[[], None],
    abandon: Callable[[], None] | None,
    pool: Pool | None,
    queues: Collection[Queue],
) -> None:
    """`dispatch` is called after each commit that may have left chunks waiting.

    `abandon` is called, on another thread, if work that is no longer wanted does not stop.
    Work on many images goes to the worker's `pool`, and `queues` are all that the worker serves.
    """
    store, chunk_id = lease.store, lease.chunk_id
    with structlog.contextvars.bound_contextvars(job_id=lease.job_id, chunk_id=chunk_id), lease.renewed(abandon):
        try:
            started = time.monotonic()
            dispatch()
            _work_or_fail(lease, dispatch, lambda job: Run(store, job, lease.lost, pool, queues))
            log.info("chunk ended", phase=lease.phase, attempt=lease.attempt, s=round(time.monotonic() - started, 3))
        except Interrupted:
            log.info("chunk no longer wanted")
            with suppress(StoreAway), store.db.write() as connection:
                note_what_is_kept(store, connection, lease.job_id)
        except StoreAway as error:
            log.warning("waiting for the store", cause=str(error))
            with suppress(StoreAway, Interrupted):
                _set_outage(lease, str(error))
            lease.release(delay_s=store.settings.lease_s / 6, count_try=False)
            if isinstance(error, Misconfigured):
                raise
    dispatch()


def _work_or_fail(lease: Lease, dispatch: Callable[[], None], start: Callable[[JobRow], Run]) -> None:
    try:
        _work(lease, dispatch, start)
    except StoreAway:
        raise
    except Unstorable as error:
        if len(rows := _items(lease)) > 1:
            _split(lease, rows)
        else:
            _give_up(lease, failed("too large to store", str(error)), error.http_status)
    except (WordsightError, OSError) as error:
        _fail_job(lease, str(error), getattr(error, "http_status", 500))
    except Exception as error:
        log.exception("chunk failed", attempt=lease.attempt)
        if lease.attempt < lease.store.settings.max_attempts or len(_items(lease)) > 1:
            lease.release(delay_s=0, count_try=True)
        else:
            # Only the type: the message of an unforeseen error could hold a secret.
            _give_up(lease, failed("internal error", f"{type(error).__name__}; the worker's log has the details."))


def _work(lease: Lease, dispatch: Callable[[], None], start: Callable[[JobRow], Run]) -> None:
    store = lease.store
    job = store.db.first(select(jobs).where(jobs.c.id == lease.job_id))
    assert job is not None
    if job.status == "queued":
        with lease.committing(last=False) as connection:
            connection.execute(jobs.update().where(jobs.c.id == job.id).values(status="running", started_at=now()))
    if job.outage:
        # Find out before the chunk's downloads are repeated.
        probe_objects(store)
        _set_outage(lease, None)
    kind = find_kind(job.kind)
    rows = _items(lease)
    if lease.attempt > min(2, store.settings.max_attempts) and len(rows) > 1:
        _split(lease, rows)
        return
    if lease.attempt > store.settings.max_attempts:
        _give_up(lease, failed("worker died", f"Its worker died each of {lease.attempt - 1} times."))
        return
    params = kind.params.model_validate(job.params)
    with start(job) as run:
        if lease.phase == "plan":
            phases.plan(lease, kind, run, params, dispatch)
        elif lease.phase == "items":
            phases.run_step(lease, kind, run, params, rows)
        else:
            phases.finish(lease, kind.finish(run, params) if kind.finish else None)


def _set_outage(lease: Lease, cause: str | None) -> None:
    with lease.committing(last=False) as connection:
        connection.execute(jobs.update().where(jobs.c.id == lease.job_id).values(outage=cause and storable(cause)))


def probe_objects(store: Store) -> None:
    """Raise unless objects can be written."""
    store.objects.put(PROBE_KEY, b"probe")
    store.objects.delete([PROBE_KEY])


def _split(lease: Lease, rows: list[Any]) -> None:
    """Give each item a chunk of its own, so that the one at fault fails alone."""
    with lease.committing() as connection:
        kind = find_kind(lock_job(connection, lease.job_id).kind)
        add_item_chunks(connection, lease.job_id, kind, lease.step, [row.id for row in rows], size=1)


def _items(lease: Lease) -> list[Any]:
    query = select(items.c.id, items.c.name, items.c.data, items.c.size).where(items.c.chunk_id == lease.chunk_id)
    return lease.store.db.all(query.order_by(items.c.id)) if lease.phase == "items" else []


def _give_up(lease: Lease, outcome: Outcome, http_status: int = 500) -> None:
    """Fail the chunk's items, or the job if the chunk is its plan or finish."""
    if rows := _items(lease):
        job = lease.store.db.first(select(jobs.c.kind).where(jobs.c.id == lease.job_id))
        assert job is not None
        phases.record_outcomes(lease, find_kind(job.kind), rows, [outcome] * len(rows))
    else:
        _fail_job(lease, f"{outcome.cause}: {outcome.detail}", http_status)


def _fail_job(lease: Lease, message: str, http_status: int) -> None:
    log.info("job failed", cause=message)
    with lease.committing() as connection:
        end_job(connection, lease.job_id, "failed", error=storable(message), error_status=http_status)
        note_what_is_kept(lease.store, connection, lease.job_id)
