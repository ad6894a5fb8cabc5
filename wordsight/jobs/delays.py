"""What a job is waiting for, in words for its user."""

from functools import cache

from sqlalchemy import exists, select

from wordsight.errors import Unavailable
from wordsight.jobs.dispatch import OF_JOB, RUNNING
from wordsight.jobs.kind import QUEUES
from wordsight.jobs.presence import live_workers
from wordsight.jobs.rows import JobRow
from wordsight.redis_link import RedisLink
from wordsight.schemas.jobs import ACTIVE
from wordsight.store.store import Store
from wordsight.store.tables import chunks

BEHIND_OTHERS = "its turn. The workers are busy with other jobs."

_CHUNK_FACTS = select(
    exists().where(OF_JOB, RUNNING), *(exists().where(OF_JOB, chunks.c.queue == queue) for queue in QUEUES)
)
_link = cache(RedisLink)


def waiting_for(store: Store, job: JobRow) -> str | None:
    """Words to follow "Waiting for": a noun, a full stop, and the cause. None if the job is under way or ended."""
    if job.status not in ACTIVE:
        return None
    is_running, *has_chunks = store.db.all(_CHUNK_FACTS, job_id=job.id)[0]
    needed = [queue for queue, has_any in zip(QUEUES, has_chunks, strict=True) if has_any]
    live = [worker for worker in live_workers(store) if worker.only_job in (None, job.id)]
    unserved = [queue for queue in needed if not any(queue in worker.queues for worker in live)]
    if store.settings.redis_url and (unserved or not is_running):
        try:
            _link(store.settings.redis_url.get_secret_value()).check()
        except Unavailable as error:
            return f"the broker. {error}"
    if unserved and store.settings.redis_url:
        return f"a worker. No worker is alive for its queue: start `wordsight worker --queues {','.join(unserved)}`."
    if unserved:
        return f"a worker. No worker is alive to take it: go on with `wordsight jobs wait {job.id}`."
    if job.outage:
        return f"the store. {job.outage}"
    busy = select(chunks.c.id).where(chunks.c.job_id != job.id, chunks.c.queue.in_(needed), RUNNING)
    return BEHIND_OTHERS if not is_running and store.db.first(busy) else None
