"""Reading jobs and their items, in the shapes of `schemas.jobs`."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import func, literal_column, select

from wordsight.jobs.delays import waiting_for
from wordsight.jobs.discovery import find_kind
from wordsight.jobs.rows import JobRow, find_job
from wordsight.schemas.base import timestamp
from wordsight.schemas.jobs import ItemsQuery, JobsQuery
from wordsight.store.sql import cursor_after
from wordsight.store.store import Store
from wordsight.store.tables import items, jobs

# Written out, since SQLite uses a partial index only when it can see the value.
_FAILED = items.c.status == literal_column("'failed'")


def _shown(store: Store, job: JobRow) -> dict[str, Any]:
    columns = job._mapping
    return {
        **{name: columns[name] for name in ("id", "kind", "status")},
        "waiting_for": waiting_for(store, job),
        "counts": {name: columns[name] for name in ("total", "done", "skipped", "failed")},
        **{name: columns[name] for name in ("planned", "params", "result", "error", "error_status")},
        "progress": job.progress or {},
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
    return _shown(store, job) | {"failures": failures, "kept": _kept(store, job)}


def _kept(store: Store, job: JobRow) -> str | None:
    if job.status in ("cancelled", "failed") and job.started_at and (kind := find_kind(job.kind)).kept:
        return kind.kept(store, kind.params.model_validate(job.params), datetime.fromtimestamp(job.created_at, UTC))
    return None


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
