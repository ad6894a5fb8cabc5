"""The embedded runner: a loop over the same `work_on` that a Celery task calls, in a few threads."""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import structlog

from wordsight import __version__
from wordsight.errors import Misconfigured, StoreAway, Unavailable
from wordsight.images.repair import submit_repairs
from wordsight.jobs import presence
from wordsight.jobs.dispatch import active_jobs, next_chunk, overlapping_chunk
from wordsight.jobs.engine import work_on
from wordsight.jobs.kind import QUEUES, Queue
from wordsight.jobs.leases import HERE, Lease, claim, hand_back, release_dead_owners
from wordsight.jobs.pool import Pool, process_count
from wordsight.shared_memory import IS_AVAILABLE, clear_buffers
from wordsight.store.store import Store

THREADS: dict[Queue, int] = {"fetch": max(4, 3 * process_count()), "extract": 1, "train": 1}
"""With three chunks for each of the pool's processes, one can decode while the others wait for a host or the disk."""
POLL_S = 0.25
SWEEP_S = 2.0

Choose = Callable[[Store, Queue, Sequence[str]], int | None]

log = structlog.get_logger()


class Runner:
    """Runs every job, or only `job_id`, from `start` until `stop`.

    `abandon` is called when work that was cancelled does not stop: only ending the process can end a thread.
    """

    def __init__(
        self,
        store: Store,
        job_id: str | None = None,
        queues: tuple[Queue, ...] = QUEUES,
        abandon: Callable[[], None] | None = None,
    ) -> None:
        self._store = store
        self._job_id = job_id
        self._queues = queues
        self._abandon = abandon
        self._pool = Pool(store.settings) if IS_AVAILABLE else None
        name = f"{HERE} {os.getpid()} {secrets.token_hex(4)}"
        self._worker = presence.Worker(name, list(queues), __version__, time.time(), job_id)
        self._presence_lock = threading.Lock()
        self._stopped = threading.Event()
        self._wakers: list[threading.Event] = []
        self._threads: list[threading.Thread] = []
        self.failure: Exception | None = None
        """Why a chunk could last not be taken or recorded, such as a full disk."""

    def start(self) -> "Runner":
        self._announce()
        self._spawn(self._sweep)
        for queue in self._queues:
            self._add_threads(THREADS[queue], queue, partial(next_chunk, paced="extract" in self._queues))
        if "extract" in self._queues:
            self._add_threads(1, "extract", overlapping_chunk)
        return self

    def stop(self) -> None:
        """Hand back this process's chunks without waiting for them. The next runner does them again."""
        self._stopped.set()
        self.wake()
        with suppress(Unavailable):
            hand_back(self._store, f"{HERE} {os.getpid()}")
        with self._presence_lock, suppress(Unavailable):
            presence.withdraw(self._store, self._worker.name)
        if self._pool:
            self._pool.close()
        clear_buffers()

    def join(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        for thread in self._threads:
            thread.join(deadline - time.monotonic())

    def wake(self) -> None:
        for waker in self._wakers:
            waker.set()

    def _spawn(self, target: Callable[[], None]) -> None:
        self._threads.append(thread := threading.Thread(target=target, name="runner", daemon=True))
        thread.start()

    def _announce(self) -> None:
        with self._presence_lock, suppress(Unavailable):
            if not self._stopped.is_set():
                presence.announce(self._store, self._worker)

    def _sweep(self) -> None:
        while not self._stopped.is_set():
            with self._logging_errors():
                release_dead_owners(self._store)
                if not self._job_id:
                    submit_repairs(self._store)
                    if not active_jobs(self._store):
                        clear_buffers()
            self._stopped.wait(SWEEP_S)
            self._announce()

    def _add_threads(self, count: int, queue: Queue, choose: Choose) -> None:
        """Only one of them at a time looks for work, so that many idle threads cost no more queries than one."""
        waker, looking = threading.Event(), threading.Lock()
        self._wakers.append(waker)

        def work() -> None:
            while not self._stopped.is_set():
                with self._logging_errors():
                    with looking:
                        lease = self._wait_for_lease(queue, choose, waker)
                    if lease:
                        work_on(lease, self.wake, self._abandon, self._pool, self._queues)

        for _ in range(count):
            self._spawn(work)

    def _wait_for_lease(self, queue: Queue, choose: Choose, waker: threading.Event) -> Lease | None:
        """None once the runner has stopped."""
        while not self._stopped.is_set():
            waker.clear()
            chunk_id = choose(self._store, queue, [self._job_id] if self._job_id else active_jobs(self._store))
            if chunk_id is None:
                waker.wait(POLL_S)
            elif lease := claim(self._store, chunk_id):
                return lease
        return None

    @contextmanager
    def _logging_errors(self) -> Iterator[None]:
        """A thread that ended would leave its queue waiting for ever."""
        try:
            yield
        except Exception as error:
            if isinstance(error, Unavailable):
                log.warning("the store cannot be used", cause=str(error))
            else:
                log.exception("the runner failed")
            # PostgreSQL and S3 come back by themselves, but wrong settings stay wrong.
            if isinstance(error, Misconfigured) or not isinstance(error, StoreAway):
                self.failure = error
            self._stopped.wait(SWEEP_S)
