"""How much work jobs have done lately."""

from sqlalchemy import select

from wordsight.store.sql import now
from wordsight.store.store import Store
from wordsight.store.tables import jobs

HOURS = 24
LATEST_JOBS = 1000


def items_by_hour(store: Store) -> list[int]:
    """Items done or failed in each of the last HOURS, oldest first.

    Items have no times, so each job's count is spread evenly over its run.
    """
    ended = jobs.c.finished_at
    query = select(now(), jobs.c.started_at, ended, jobs.c.done + jobs.c.failed).where(jobs.c.started_at.is_not(None))
    hours = [0.0] * HOURS
    for present, started_at, finished_at, count in store.db.all(query.order_by(jobs.c.id.desc()).limit(LATEST_JOBS)):
        end = HOURS - (present - (finished_at or present)) / 3600
        start = min(HOURS - (present - started_at) / 3600, end - 1e-6)
        for hour in range(max(int(start), 0), min(int(end) + 1, HOURS)):
            hours[hour] += count * max(min(end, hour + 1) - max(start, hour), 0) / (end - start)
    return [round(count) for count in hours]
