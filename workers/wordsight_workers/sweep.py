"""The sweep, which sends again what a dead process or an emptied broker lost. Any number may run at once."""

import time
from contextlib import suppress

import redis
import structlog

from wordsight.errors import WordsightError
from wordsight.images.repair import submit_repairs
from wordsight.jobs.dispatch import forget_sent, jobs_to_send
from wordsight.jobs.kind import QUEUES
from wordsight.jobs.leases import release_dead_owners
from wordsight.store.store import Store
from wordsight_workers import presence
from wordsight_workers.broker import Broker, connect, oldest_sent_at, redis_url

REPAIR_S = 60

log = structlog.get_logger()


class Sweeper:
    def __init__(self, store: Store, worker: presence.Worker) -> None:
        self._store, self._worker = store, worker
        self._client, self._broker = connect(redis_url(store.settings)), Broker(store)
        self._is_waiting = False
        self._repair_at = 0.0

    def tick(self) -> None:
        """One round. While a part is away it says so, once."""
        try:
            presence.announce(self._client, self._worker)
            release_dead_owners(self._store, self._worker.name)
            if self._is_waiting:
                # Sweep next time: first, heartbeats get a moment to renew the leases that ran out in the outage.
                log.info("the sweep resumes")
                self._is_waiting = False
            else:
                self._sweep()
        except (WordsightError, redis.RedisError) as error:
            if not self._is_waiting:
                log.warning("the sweep is waiting", cause=str(error))
            self._is_waiting = True

    def close(self) -> None:
        with suppress(redis.RedisError):
            presence.withdraw(self._client, self._worker.name)
        self._client.close()
        self._broker.close()

    def _sweep(self) -> None:
        store = self._store
        for queue in QUEUES:
            # A queue is first in, first out: what was sent well before its front message has left it.
            forget_sent(store, queue, oldest_sent_at(self._client, queue), slack_s=store.settings.lease_s / 3)
        for job_id in jobs_to_send(store):
            self._broker.dispatch(job_id)
        if time.monotonic() > self._repair_at:
            self._repair_at = time.monotonic() + REPAIR_S
            submit_repairs(store)
