"""Starting, resuming, cancelling and retrying jobs."""

import secrets
import time
from collections import defaultdict
from typing import Any

from pydantic import ValidationError
from sqlalchemy import ColumnElement, Connection, select

from wordsight.errors import BadInput, Conflict
from wordsight.jobs import inputs
from wordsight.jobs.chunks import add_chunk, add_counts, add_item_chunks, end_job, finish_if_last
from wordsight.jobs.discovery import find_kind
from wordsight.jobs.kind import Kind
from wordsight.jobs.records import note_what_is_kept
from wordsight.jobs.rows import PLANNING, JobRow, lock_job, without_bar
from wordsight.jobs.scopes import authorize
from wordsight.schemas.base import describe
from wordsight.schemas.jobs import ACTIVE, JobRequest
from wordsight.store import files, uses
from wordsight.store.keys import Key
from wordsight.store.sql import now, upsert
from wordsight.store.store import Store
from wordsight.store.tables import chunks, items, jobs


def submit(
    store: Store, request: JobRequest, *, trusted: bool, key: Key | None = None, idempotency_key: str | None = None
) -> str:
    """Record a job and return its id. One that is not `trusted` reads only what `inputs.check_input` allows."""
    kind = find_kind(request.kind)
    stamps: dict[str, str | None] = {}

    def check_input(reference: str) -> str:
        reference = inputs.check_input(store, reference, trusted=trusted)
        stamps[reference] = inputs.stamp(reference)
        return reference

    try:
        params = kind.params.model_validate(request.params, context={"check_input": check_input}).model_dump(
            mode="json"
        )
    except ValidationError as error:
        raise BadInput(describe(error, within="params")) from None
    authorize(key, request.kind, params)
    files_read = {path: stamp for path, stamp in stamps.items() if stamp}
    access = {"trusted": trusted, "allowed_folders": None if trusted else inputs.allowed_folders(store)}
    same_kind = jobs.c.kind == request.kind
    # What an input leads to depends on who asks, so a job with inputs is taken up only by a caller of its own trust.
    resumable = same_kind & (jobs.c.trusted == trusted) if stamps else same_kind
    with store.db.write() as connection:
        repeated = idempotency_key and connection.scalar(select(jobs.c.id).filter_by(idempotency_key=idempotency_key))
        if request.resume and not repeated and (twin := _unfinished_twin(connection, resumable, params)):
            _resume(connection, twin, kind)
            return twin
        # Ids sort by time, which makes one a cursor.
        job_id = f"{time.time_ns() // 1_000_000:011x}{secrets.token_hex(3)}"
        row = {"id": job_id, "kind": request.kind, "params": params, "idempotency_key": idempotency_key}
        insert = upsert(connection, jobs).values(
            **row, **access, progress={"inputs": files_read} if files_read else None, planned=kind.plan is None
        )
        if connection.execute(insert.on_conflict_do_nothing(index_elements=["idempotency_key"])).rowcount:
            uses.record(connection, job_id, [*filter(files.is_id, stamps), *(params.get("features") or ())])
            add_chunk(connection, job_id, kind, "plan" if kind.plan else "finish")
            return job_id
        earlier = connection.execute(select(jobs).where(jobs.c.idempotency_key == idempotency_key)).one()
    if (earlier.kind, earlier.params) != (request.kind, params):
        raise Conflict(f"This Idempotency-Key was used for another request, job {earlier.id}.")
    return str(earlier.id)


def _unfinished_twin(connection: Connection, among: ColumnElement[bool], params: Any) -> str | None:
    """An active job with the same parameters. If its input was edited it is cancelled, so as not to mix old and new."""
    active = connection.execute(select(jobs.c.id, jobs.c.params).where(among, jobs.c.status.in_(ACTIVE)))
    for job in [lock_job(connection, row.id) for row in active.all() if row.params == params]:
        if job.status in ACTIVE:
            if not _edited_input(job):
                return str(job.id)
            end_job(connection, job.id, "cancelled")
    return None


def _edited_input(job: JobRow) -> str | None:
    stamps = (job.progress or {}).get("inputs", {})
    return next((path for path, stamp in stamps.items() if inputs.stamp(path) != stamp), None)


def _resume(connection: Connection, job_id: str, kind: Kind[Any]) -> None:
    """Reset the count of tries, since Ctrl-C is no fault of a chunk, and plan again in case the input has grown."""
    connection.execute(chunks.update().where(chunks.c.job_id == job_id).values(attempts=0))
    if kind.plan and lock_job(connection, job_id).planned:
        connection.execute(chunks.delete().where(chunks.c.job_id == job_id, chunks.c.phase == "finish"))
        connection.execute(jobs.update().where(jobs.c.id == job_id).values(planned=False))
        add_chunk(connection, job_id, kind, "plan")


def cancel(store: Store, job_id: str, key: Key | None = None) -> None:
    """Stop a job. What it has stored stays, and `retry` takes it up again."""
    with store.db.write() as connection:
        job = lock_job(connection, job_id)
        authorize(key, job.kind, job.params)
        if job.status not in ACTIVE:
            return
        end_job(connection, job_id, "cancelled")
        note_what_is_kept(store, connection, job_id)


def retry(store: Store, job_id: str, key: Key | None = None) -> None:
    """Run again only what failed or never ran. A job that is still under way is left as it is."""
    with store.db.write() as connection:
        job = lock_job(connection, job_id)
        authorize(key, job.kind, job.params)
        if job.status in ACTIVE or (job.status == "succeeded" and not job.failed):
            return
        kind = find_kind(job.kind)
        if key:
            _check_access_again(store, connection, job, key)
        planned = not _forget_planning_failures(connection, job_id) and job.planned
        if not (planned and kind.plan) and (path := _edited_input(job)):
            raise Conflict(f"{path} has changed since this job began. Start a new job with it.")
        unfinished = (items.c.job_id == job_id) & items.c.status.in_(("pending", "failed"))
        by_step = defaultdict(list)
        for item_id, step in connection.execute(select(items.c.id, items.c.step).where(unfinished).order_by("id")):
            by_step[step].append(item_id)
        connection.execute(
            items.update().where(unfinished).values(status="pending", cause=None, host=None, detail=None)
        )
        for step, item_ids in by_step.items():
            add_item_chunks(connection, job_id, kind, step, item_ids, kind.chunk_size)
        if not planned:
            add_chunk(connection, job_id, kind, "plan")
        finish_if_last(connection, job_id, kind)
        cleared = dict.fromkeys(("result", "error", "error_status", "finished_at"))
        queued = {"status": "queued", "planned": planned, "failed": 0, "retried_at": now()}
        progress = {"progress": without_bar(job.progress)}
        connection.execute(jobs.update().where(jobs.c.id == job_id).values(queued | cleared | progress))


def _check_access_again(store: Store, connection: Connection, job: JobRow, key: Key) -> None:
    """A retry over HTTP goes by the server's present settings. Only an admin may rerun an input from outside them."""

    def check_input(reference: str) -> str:
        return reference if files.is_id(reference) else inputs.check_input(store, reference, trusted=False)

    if not job.trusted:
        connection.execute(
            jobs.update().where(jobs.c.id == job.id).values(allowed_folders=inputs.allowed_folders(store))
        )
    elif not key.allows("admin"):
        find_kind(job.kind).params.model_validate(job.params, context={"check_input": check_input})


def _forget_planning_failures(connection: Connection, job_id: str) -> int:
    """Remove the items that failed while their input was read, since only reading it again can mend them."""
    failures = items.delete().where(items.c.job_id == job_id, items.c.status == "failed", items.c.step == PLANNING)
    count = sum(connection.scalars(failures.returning(items.c.size)))
    add_counts(connection, job_id, {"total": -count, "failed": -count})
    return count
