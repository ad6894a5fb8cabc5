"""Which chunks are waiting: the ones to send to a broker, or to run next without one."""

import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, bindparam, exists, func, literal, select, union_all

from wordsight.errors import Unavailable
from wordsight.jobs.kind import QUEUES, Queue
from wordsight.schemas.jobs import ACTIVE
from wordsight.store.sql import now
from wordsight.store.store import Store
from wordsight.store.tables import chunks, jobs

WINDOW = 32
"""Messages in the broker for one job and queue. A small job then waits behind a window, not behind a whole backfill."""
CHUNKS_AHEAD = 4

_WAITING = chunks.c.lease_until <= now()
_UNSENT = _WAITING & chunks.c.sent_at.is_(None)
RUNNING = chunks.c.owner.is_not(None) & ~_WAITING
OF_JOB = chunks.c.job_id == bindparam("job_id")


class Message(NamedTuple):
    chunk_id: int
    job_id: str
    queue: Queue
    sent_at: float


def _window(queue: Queue) -> Select[Any, int]:
    """The queue and its count of a job's messages, if the job has anything more for it."""
    ours = OF_JOB & (chunks.c.queue == queue)
    in_broker = select(func.count()).where(ours, chunks.c.sent_at.is_not(None)).scalar_subquery()
    return select(literal(queue), in_broker).where(exists().where(ours, _UNSENT))


_WINDOWS = select(union_all(*map(_window, QUEUES)).subquery())
_IN_QUEUE = OF_JOB & (chunks.c.queue == bindparam("queue"))
_OLDEST = select(chunks.c.id, chunks.c.phase).where(_IN_QUEUE, _WAITING).order_by(chunks.c.id).limit(1)
_OVERLAPPING = _OLDEST.where(chunks.c.attempts == 0, exists().where(_IN_QUEUE, RUNNING).correlate(None))
_COUNT = select(func.count()).select_from(
    select(chunks.c.id).where(OF_JOB, chunks.c.queue.in_(bindparam("queues", expanding=True))).limit(1000).subquery()
)


def active_jobs(store: Store) -> list[str]:
    return [row.id for row in store.db.all(select(jobs.c.id).where(jobs.c.status.in_(ACTIVE)))]


def next_chunk(store: Store, queue: Queue, job_ids: Sequence[str], *, paced: bool = False) -> int | None:
    """The oldest waiting chunk of one of these jobs, tried in random order so that none starves.

    A worker that also extracts is `paced`: it fetches only a little ahead, since it keeps what it decodes until then.
    """
    for job_id in random.sample(job_ids, len(job_ids)):
        for row in store.db.all(_OLDEST, job_id=job_id, queue=queue):
            is_fetching = (queue, row.phase) == ("fetch", "items")
            if not (paced and is_fetching and count_chunks(store, job_id, "extract") >= CHUNKS_AHEAD):
                return int(row.id)
    return None


def overlapping_chunk(store: Store, queue: Queue, job_ids: Sequence[str]) -> int | None:
    """The next chunk of a job that has one running in this queue, to use the cores while that one starts and ends.

    Only on its first try, so that a chunk which kills its process does not use up the tries of another.
    """
    found = (int(row.id) for job_id in job_ids for row in store.db.all(_OVERLAPPING, job_id=job_id, queue=queue))
    return next(found, None)


def count_chunks(store: Store, job_id: str, queue: Queue | None) -> int:
    """Those of a job's that are waiting or running, in one queue or in all. It stops counting at a thousand."""
    return int(store.db.all(_COUNT, job_id=job_id, queues=[queue] if queue else QUEUES)[0][0])


def jobs_to_send(store: Store) -> list[str]:
    """The jobs with a waiting chunk that is in no message."""
    unsent = exists().where(chunks.c.job_id == jobs.c.id, _UNSENT)
    return [row.id for row in store.db.all(select(jobs.c.id).where(jobs.c.status.in_(ACTIVE), unsent))]


def send_waiting(store: Store, send: Callable[[list[Message]], None], job_id: str) -> None:
    """Fill a job's windows. Chunks are marked as sent first; after a crash in between, `forget_sent` unmarks them."""
    messages: list[Message] = []
    for queue, in_broker in store.db.all(_WINDOWS, job_id=job_id):
        if in_broker < WINDOW:
            oldest = select(chunks.c.id).where(chunks.c.job_id == job_id, chunks.c.queue == queue, _UNSENT)
            marked = _mark(store, oldest.order_by(chunks.c.id).limit(WINDOW - in_broker), now())
            messages += (Message(chunk_id, job_id, queue, sent_at) for chunk_id, sent_at in marked)
    if messages:
        try:
            send(messages)
        except Unavailable:
            _mark(store, select(chunks.c.id).where(chunks.c.id.in_([each.chunk_id for each in messages])), None)
            raise


def forget_sent(store: Store, queue: Queue, before: float | None, slack_s: float) -> None:
    """Unmark the chunks sent over `slack_s` before `before` (default: now): their messages must have been lost."""
    stale = chunks.c.sent_at < (now() if before is None else before) - slack_s
    _mark(store, select(chunks.c.id).where(chunks.c.queue == queue, stale), None)


def _mark(store: Store, chosen: Select[int], sent_at: ColumnElement[float] | None) -> list[tuple[int, float]]:
    """Locked rows are passed over, so that senders neither wait for one another nor deadlock with a cancel."""
    with store.db.write() as connection:
        if not (ids := connection.scalars(chosen.with_for_update(skip_locked=True)).all()):
            return []
        mark = chunks.update().where(chunks.c.id.in_(ids)).values(sent_at=sent_at)
        return sorted((row.id, row.sent_at) for row in connection.execute(mark.returning(*chunks.c["id", "sent_at"])))


def queue_depths(store: Store) -> dict[str, int]:
    """Waiting chunks in each queue."""
    return _by_queue(store, ~RUNNING)


def running_chunks(store: Store) -> dict[str, int]:
    return _by_queue(store, RUNNING)


def _by_queue(store: Store, which: ColumnElement[bool]) -> dict[str, int]:
    counted = store.db.all(select(chunks.c.queue, func.count()).where(which).group_by(chunks.c.queue))
    return dict.fromkeys(QUEUES, 0) | {row.queue: row[1] for row in counted}
