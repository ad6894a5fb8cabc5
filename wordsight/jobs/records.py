"""Reading jobs and their items, in the shapes of `schemas.jobs`."""

from typing import Any

from sqlalchemy import Connection, func, literal_column, select

from wordsight.jobs.delays import waiting_for
from wordsight.jobs.discovery import find_kind, kind_names
from wordsight.jobs.kind import Kept
from wordsight.jobs.rows import JobRow, find_job, lock_job
from wordsight.schemas.base import timestamp
from wordsight.schemas.jobs import ItemsQuery, JobsQuery
from wordsight.store.sql import cursor_after
from wordsight.store.store import Store
from wordsight.store.tables import items, jobs

_STOPPED = ("cancelled", "failed")
# Written out, since SQLite uses a partial index only when it can see the value.
_FAILED = items.c.status == literal_column("'failed'")


def _shown(store: Store, job: JobRow) -> dict[str, Any]:
    columns, progress = job._mapping, dict(job.progress or {})
    counts = {name: columns[name] for name in ("total", "done", "skipped", "failed")}
    progress.pop("kept", None)
    if kept := _kept(job):
        counts["done"] = max(job.done, kept.items)
        counts["total"] = max(job.total, counts["done"] + job.skipped + job.failed)
    return {
        **{name: columns[name] for name in ("id", "kind", "status")},
        "waiting_for": waiting_for(store, job),
        "counts": counts,
        **{name: columns[name] for name in ("planned", "params", "result", "error", "error_status")},
        "progress": progress,
        **{name: timestamp(columns[name]) for name in ("created_at", "started_at", "finished_at")},
    }


def _row(store: Store, job_id: str) -> JobRow:
    with store.db.read() as connection:
        return find_job(connection, job_id)


def show(store: Store, job_id: str) -> dict[str, Any]:
    job = _row(store, job_id)
    size = func.sum(items.c.size).label("size")
    grouped = select(items.c.cause, items.c.host, size).where(items.c.job_id == job.id, _FAILED)
    groups = (
        store.db.all(grouped.group_by(items.c.cause, items.c.host).order_by(size.desc()).limit(100))
        if job.failed
        else []
    )
    failures = [{"cause": cause, "host": host, "count": count} for cause, host, count in groups]
    return _shown(store, job) | {"failures": failures, "kept": kept.note if (kept := _kept(job)) else None}


def _kept(job: JobRow) -> Kept | None:
    saved = (job.progress or {}).get("kept")
    return Kept(*saved) if saved and job.status in _STOPPED else None


def note_what_is_kept(store: Store, connection: Connection, job_id: str) -> None:
    """Call it in the transaction that stops a job, and again as each running chunk stops, which may store more."""
    job = lock_job(connection, job_id)
    kind = find_kind(job.kind) if job.status in _STOPPED and job.kind in kind_names() else None
    if kind and kind.kept and job.progress:
        kept = kind.kept(store, kind.params.model_validate(job.params), job.progress)
        progress = job.progress | {"kept": kept and [*kept]}
        connection.execute(jobs.update().where(jobs.c.id == job_id).values(progress=progress))


def page(store: Store, query: JobsQuery) -> dict[str, Any]:
    """Newest first."""
    wanted = select(jobs).filter_by(**query.model_dump(include={"status", "kind"}, exclude_none=True))
    if query.cursor:
        wanted = wanted.where(jobs.c.id < query.cursor)
    rows = store.db.all(wanted.order_by(jobs.c.id.desc()).limit(query.limit + 1))
    return {"jobs": [_shown(store, row) for row in rows[: query.limit]], "next": cursor_after(rows, query.limit)}


def item_page(store: Store, job_id: str, query: ItemsQuery) -> dict[str, Any]:
    """In the order planned."""
    shown = ("name", "status", "cause", "host", "detail")
    wanted = select(*items.c[shown], items.c.id).where(items.c.job_id == _row(store, job_id).id)
    if query.status:
        wanted = wanted.where(_FAILED if query.status == "failed" else items.c.status == query.status)
    rows = store.db.all(wanted.where(items.c.id > int(query.cursor or 0)).order_by(items.c.id).limit(query.limit + 1))
    listed = [dict(zip(shown, row, strict=False)) for row in rows[: query.limit]]
    return {"items": listed, "next": cursor_after(rows, query.limit)}
