"""Finding the rows of jobs and their items."""

import hashlib
import json
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from wordsight.errors import NotFound
from wordsight.store.sql import storable
from wordsight.store.tables import jobs

JobRow = Row[*tuple[Any, ...]]

PLANNING = -1
"""The `step` of an item that planning settled, and that no step has seen."""

_JOB = select(jobs).where(jobs.c.id == bindparam("id"))
_LOCKED_JOB = _JOB.with_for_update(key_share=True)


def without_bar(progress: dict[str, Any] | None) -> dict[str, Any]:
    """A job's `progress`, less what bars show."""
    return {name: value for name, value in (progress or {}).items() if name not in ("stage", "completed", "of")}


def find_job(connection: Connection, job_id: str, *, lock: bool = False) -> JobRow:
    if job := connection.execute(_LOCKED_JOB if lock else _JOB, {"id": storable(job_id)}).first():
        return job
    raise NotFound(f"There is no job {job_id!r}. See `wordsight jobs list`.")


def lock_job(connection: Connection, job_id: str) -> JobRow:
    return find_job(connection, job_id, lock=True)


def item_key(identity: Any) -> str:
    """The `key` column of the item that this JSON identifies. A digest, so that an index takes any length."""
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:24]
