"""The sweep, which sends again what a dead process or an emptied broker lost. Any number may run at once."""

import time
from contextlib import suppress

import structlog

from wordsight.errors import Unavailable, WordsightError
from wordsight.images.repair import submit_repairs
from wordsight.jobs import presence
from wordsight.jobs.dispatch import active_jobs, forget_sent, jobs_to_send
from wordsight.jobs.kind import QUEUES
from wordsight.jobs.leases import release_dead_owners
from wordsight.shared_memory import clear_buffers
from wordsight.store.store import Store
from wordsight_workers.broker import Broker

REPAIR_S = 60

log = structlog.get_logger()


class Sweeper:
    def __init__(self, store: Store, worker: presence.Worker) -> None:
        self._store, self._worker = store, worker
        self._broker = Broker(store)
        self._is_waiting = False
        self._repair_at = 0.0

    def tick(self) -> None:
        """One round. While a part is away it says so, once."""
        try:
            # A worker that cannot reach Redis gets no work, so it must not count as live.
            self._broker.link.check()
            presence.announce(self._store, self._worker)
            release_dead_owners(self._store, self._worker.name)
            if self._is_waiting:
                # Skip this round, so that heartbeats can first renew the leases that ran out during the outage.
                log.info("the sweep resumes")
                self._is_waiting = False
            else:
                self._sweep()
        except WordsightError as error:
            if not self._is_waiting:
                log.warning("the sweep is waiting", cause=str(error))
            self._is_waiting = True

    def close(self) -> None:
        with suppress(Unavailable):
            presence.withdraw(self._store, self._worker.name)
        self._broker.close()

    def _sweep(self) -> None:
        store = self._store
        for queue in QUEUES:
            # A queue is first in, first out: what was sent well before its front message has left it.
            forget_sent(store, queue, self._broker.oldest_sent_at(queue), slack_s=store.settings.lease_s / 3)
        for job_id in jobs_to_send(store):
            self._broker.dispatch(job_id)
        if not active_jobs(store):
            clear_buffers()
        if time.monotonic() > self._repair_at:
            self._repair_at = time.monotonic() + REPAIR_S
            submit_repairs(store)
