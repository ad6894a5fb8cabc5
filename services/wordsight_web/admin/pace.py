"""How far a job has come, and how long it has left."""

import threading
import time
from datetime import datetime
from typing import Any, NamedTuple

from cachetools import LRUCache

LEAST_WATCH_S = 3

_first_seen: LRUCache[tuple[str, str, str | None], tuple[float, int]] = LRUCache(maxsize=1024)
_lock = threading.Lock()


class Pace(NamedTuple):
    completed: int
    total: int
    """0 while it is not known."""
    per_second: float
    seconds_left: float | None


def pace(job: dict[str, Any]) -> Pace:
    counts, progress = job["counts"], job["progress"]
    if progress.get("of") and (not counts["total"] or (job["status"] == "running" and not counts["done"])):
        completed = worked = progress.get("completed", 0)
        total = progress["of"]
    else:
        # Skipped items can arrive by the million in an instant, so they say nothing about the speed.
        worked = counts["done"] + counts["failed"]
        completed, total = worked + counts["skipped"], counts["total"]
    rate = _rate(job, worked) if job["status"] == "running" else 0
    return Pace(completed, total, rate, (total - completed) / rate if rate and job["planned"] else None)


def _rate(job: dict[str, Any], worked: int) -> float:
    """Since this process first saw the job, once it can tell: a job that was retried starts with work behind it."""
    now = time.time()
    with _lock:
        seen_at, before = _first_seen.setdefault(
            (job["id"], job["started_at"], job["progress"].get("stage")), (now, worked)
        )
    if worked <= before or now - seen_at < LEAST_WATCH_S:
        seen_at, before = datetime.fromisoformat(job["started_at"]).timestamp(), 0
    return float((worked - before) / max(now - seen_at, 1))
