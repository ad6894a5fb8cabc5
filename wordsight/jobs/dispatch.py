"""Which chunks are waiting: the ones to send to a broker, or to run next without one."""

import random
from collections.abc import Callable, Sequence

from sqlalchemy import ColumnElement, func, select

from wordsight.jobs.kind import QUEUES, Queue
from wordsight.schemas.jobs import ACTIVE
from wordsight.store.sql import now
from wordsight.store.store import Store
from wordsight.store.tables import chunks, jobs

WINDOW = 32
"""Messages in the broker for one job and queue. A small job then waits behind a window, not behind a whole backfill."""


def _waiting() -> ColumnElement[bool]:
    return chunks.c.lease_until <= now()


def active_jobs(store: Store) -> list[str]:
    return [row.id for row in store.db.all(select(jobs.c.id).where(jobs.c.status.in_(ACTIVE)))]


def next_chunk(store: Store, queue: Queue, job_ids: Sequence[str]) -> int | None:
    """The oldest waiting chunk of one of these jobs, which take turns by chance."""
    query = select(chunks.c.id).where(chunks.c.queue == queue, _waiting()).order_by(chunks.c.id)
    for job_id in random.sample(job_ids, len(job_ids)):
        if row := store.db.first(query.where(chunks.c.job_id == job_id)):
            return int(row.id)
    return None


def send_waiting(store: Store, send: Callable[[int, Queue], None], job_ids: Sequence[str]) -> None:
    """Fill these jobs' windows. Chunks are marked and committed first, so a failed `send` is found by `forget_sent`."""
    for job_id in job_ids:
        sent = select(chunks.c.queue, func.count()).where(chunks.c.job_id == job_id, chunks.c.sent_at.is_not(None))
        in_broker = {row.queue: row[1] for row in store.db.all(sent.group_by(chunks.c.queue))}
        for queue in QUEUES:
            unsent = (
                select(chunks.c.id)
                .where(chunks.c.job_id == job_id, chunks.c.queue == queue, chunks.c.sent_at.is_(None), _waiting())
                .order_by(chunks.c.id)
                .limit(max(0, WINDOW - in_broker.get(queue, 0)))
                .with_for_update(skip_locked=True)
            )
            with store.db.write() as connection:
                mark = chunks.update().where(chunks.c.id.in_(unsent)).values(sent_at=now()).returning(chunks.c.id)
                marked = sorted(connection.scalars(mark))
            for chunk_id in marked:
                send(chunk_id, queue)


def forget_sent(store: Store, queue: Queue, older_than_s: float) -> None:
    """Treat a queue's unclaimed messages as lost, so that they are sent again."""
    lost = chunks.update().where(chunks.c.queue == queue, chunks.c.sent_at < now() - older_than_s)
    with store.db.write() as connection:
        connection.execute(lost.values(sent_at=None))


def queue_depths(store: Store) -> dict[str, int]:
    """Waiting chunks in each queue."""
    counted = store.db.all(select(chunks.c.queue, func.count()).where(_waiting()).group_by(chunks.c.queue))
    return dict.fromkeys(QUEUES, 0) | {row.queue: row[1] for row in counted}
