"""The embedded runner: a loop over the same step that a Celery task calls, in a few threads."""

import threading
from collections.abc import Callable
from contextlib import suppress

import structlog

from wordsight.errors import Unavailable
from wordsight.jobs.dispatch import active_jobs, next_chunk
from wordsight.jobs.engine import step
from wordsight.jobs.kind import QUEUES, Queue
from wordsight.jobs.leases import release_dead_owners
from wordsight.jobs.repair import submit_repairs
from wordsight.store.store import Store

THREADS: dict[Queue, int] = {"fetch": 4, "extract": 1, "train": 1}
POLL_S = 0.25
SWEEP_S = 2.0


class Runner:
    """Runs every job, or only `job_id`, from `start` until `stop`.

    Stopping does not wait for work under way: a job resumes from its last chunk, as after a kill.
    """

    def __init__(self, store: Store, job_id: str | None = None, queues: tuple[Queue, ...] = QUEUES) -> None:
        self._store = store
        self._job_id = job_id
        self._queues = queues
        self._stopped = threading.Event()
        self._wakers: list[threading.Event] = []
        self._threads: list[threading.Thread] = []
        self.failure: Unavailable | None = None
        """Why the store could last not be written, such as a full disk."""

    def start(self) -> "Runner":
        self._spawn(self._sweep)
        for queue in self._queues:
            for _ in range(THREADS[queue]):
                self._wakers.append(waker := threading.Event())
                self._spawn(self._work, queue, waker)
        return self

    def stop(self) -> None:
        self._stopped.set()
        self.wake()

    def join(self) -> None:
        for thread in self._threads:
            thread.join()

    def wake(self) -> None:
        for waker in self._wakers:
            waker.set()

    def _spawn(self, target: Callable[..., None], *args: object) -> None:
        self._threads.append(thread := threading.Thread(target=target, args=args, name="runner", daemon=True))
        thread.start()

    def _sweep(self) -> None:
        while not self._stopped.is_set():
            with suppress(Unavailable):
                release_dead_owners(self._store)
                if not self._job_id:
                    submit_repairs(self._store)
            self._stopped.wait(SWEEP_S)

    def _work(self, queue: Queue, waker: threading.Event) -> None:
        while not self._stopped.is_set():
            waker.clear()
            try:
                chunk_id = next_chunk(self._store, queue, [self._job_id] if self._job_id else active_jobs(self._store))
                if chunk_id is not None:
                    step(self._store, chunk_id, self.wake)
                    continue
            except Unavailable as error:
                structlog.get_logger().warning("the store cannot be used", cause=str(error))
                self.failure = error
                self._stopped.wait(SWEEP_S)
            waker.wait(POLL_S)
