"""Which workers are alive. Each says so in the database every few seconds."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from wordsight.jobs.kind import QUEUES
from wordsight.jobs.leases import HERE, has_died
from wordsight.store.sql import now, upsert
from wordsight.store.store import Store
from wordsight.store.tables import workers

SILENCE_S = 20
FORGOTTEN_S = 3600


class Worker(NamedTuple):
    name: str
    """What its leases' owners begin with. An embedded runner's is its host, its process id and a token."""
    queues: list[str]
    version: str
    started_at: float
    only_job: str | None = None
    """Set for a command that runs just the job that it waits for."""


_HEARD = select(*workers.c[Worker._fields]).where(workers.c.seen_at > now() - SILENCE_S).order_by(workers.c.name)


def announce(store: Store, worker: Worker) -> None:
    with store.db.write() as connection:
        insert = upsert(connection, workers).values(**worker._asdict(), seen_at=now())
        connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"seen_at": now()}))


def withdraw(store: Store, name: str) -> None:
    """Also forgets the workers that were killed long ago."""
    with store.db.write() as connection:
        connection.execute(workers.delete().where((workers.c.name == name) | (workers.c.seen_at < now() - FORGOTTEN_S)))


def live_workers(store: Store) -> list[Worker]:
    heard = [Worker(*row) for row in store.db.all(_HEARD)]
    return [worker for worker in heard if not (worker.name.startswith(f"{HERE} ") and has_died(worker.name))]


def count_by_queue(live: Sequence[Worker]) -> dict[str, int]:
    return {queue: sum(queue in worker.queues for worker in live) for queue in QUEUES}
