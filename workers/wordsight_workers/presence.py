"""Which workers are alive. Each says so in Redis at every sweep."""

from typing import Any, NamedTuple

import orjson
import redis

from wordsight.errors import Unavailable
from wordsight.jobs.leases import jobs_by_place
from wordsight.settings import Settings
from wordsight.store.store import Store
from wordsight_workers.broker import KEY_PREFIX, connect, redis_url

KEY = f"{KEY_PREFIX}workers"
SILENCE_S = 20


class Worker(NamedTuple):
    name: str
    queues: list[str]
    version: str
    started_at: float
    jobs: list[str]
    """The ids of the jobs that it is working on."""


def announce(client: Any, worker: Worker) -> None:
    client.hset(KEY, worker.name, orjson.dumps([client.time()[0], *worker]))


def withdraw(client: Any, name: str) -> None:
    client.hdel(KEY, name)


def announced(settings: Settings) -> list[Worker]:
    """The live workers by name, without their jobs."""
    try:
        with connect(redis_url(settings)) as client:
            (now, _), entries = client.pipeline(transaction=False).time().hvals(KEY).execute()
            heard = [(seen_at, Worker(*fields)) for seen_at, *fields in map(orjson.loads, entries)]
            if silent := [worker.name for seen_at, worker in heard if seen_at < now - SILENCE_S]:
                client.hdel(KEY, *silent)
    except redis.RedisError as error:
        raise Unavailable(f"Redis is not answering ({type(error).__name__}).") from None
    return sorted(worker for _, worker in heard if worker.name not in silent)


def live_workers(store: Store) -> list[Worker]:
    """Embedded mode has none."""
    workers = announced(store.settings) if store.settings.redis_url else []
    jobs = jobs_by_place(store) if workers else {}
    return [worker._replace(jobs=jobs.get(worker.name, [])) for worker in workers]
