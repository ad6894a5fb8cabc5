"""A worker's processes for work on images, one for each core, so that it does not queue for one interpreter's lock.

Each runs its calls in threads, since one slow download must not hold up a core. That is why this is not a
`ProcessPoolExecutor`, which would also run the user's script again in each process, and which Celery's children
may not start.
"""

import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from multiprocessing.reduction import send_handle
from typing import TypeVar

import structlog

from wordsight.cores import usable_cores
from wordsight.errors import BadImage
from wordsight.jobs.task import Interrupted, Task
from wordsight.settings import Settings
from wordsight.shared_memory import shared_memory

Options = TypeVar("Options")
Item = TypeVar("Item")
Result = TypeVar("Result")

Work = Callable[[Task, Options, list[Item]], list[Result]]
"""A module-level function that gives one result for each item, and is safe to run twice."""

IDLE_S = 60
CRASHED = "damaged image: the process that decoded it crashed, or ran out of memory"
_MOST_PROCESSES = 16
_CHECK_S = 0.25
_STOP_GRACE_S = 3
# Left to itself, glibc gives each photo's buffers back to the system, and pays to have them cleared for the next.
_ENVIRONMENT = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(8 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "OPENBLAS_NUM_THREADS": "1",
}


def process_count() -> int:
    """One worker cannot keep the records for more than `_MOST_PROCESSES`."""
    return min(usable_cores(), _MOST_PROCESSES)


class _Crashed(Exception):
    pass


class _Process:
    """Its standard input is a socket, over which each call passes a connection of its own. It ends when that closes."""

    def __init__(self, settings: Settings) -> None:
        self.calls, self.last_used, self._is_ended = 0, time.monotonic(), False
        self._sending = threading.Lock()
        self._control, theirs = Pipe()
        memory = shared_memory().descriptor
        path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), *map(os.path.abspath, sys.path)]))
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-m", "wordsight.jobs.pool_process", str(memory)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                pass_fds=[memory],
                env=os.environ | _ENVIRONMENT | {"PYTHONPATH": path},
                process_group=0,  # Out of reach of the terminal's Ctrl-C, which is for its parent to handle.
            )
        self._control.send(settings)

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def call(self, task: Task, work: Work[Options, Item, Result], options: Options, items: list[Item]) -> list[Result]:
        ours, theirs = Pipe()
        try:
            with ours:
                with theirs, self._sending:
                    send_handle(self._control, theirs.fileno(), self._child.pid)
                ours.send((task.allowed_folders, work, options, items))
                self._wait(task, ours)
                reply: list[Result] | BaseException = ours.recv()
        except (EOFError, OSError):
            if not self._is_ended:
                with suppress(subprocess.TimeoutExpired):
                    if (code := self._child.wait(_STOP_GRACE_S)) < 0:
                        raise _Crashed from None
                    raise RuntimeError(f"A process of the pool ended with the code {code}.") from None
                raise
            raise Interrupted from None
        if isinstance(reply, BaseException):
            raise reply
        return reply

    def _wait(self, task: Task, connection: Connection) -> None:
        try:
            while not connection.poll(_CHECK_S):
                task.check()
        except Interrupted:
            # Wait for it to stop, so that nothing is stored after its chunk has ended.
            connection.send("stop")
            if not connection.poll(_STOP_GRACE_S):
                self._child.kill()
            raise

    def end(self) -> None:
        self._is_ended = True
        self._child.kill()
        self._child.wait()
        with self._sending:
            self._control.close()


class Pool:
    """Processes start when all the others are busy, and end when they have long been idle."""

    def __init__(self, settings: Settings, shared_with: int = 0) -> None:
        """`shared_with` is how many other pools have the same cores."""
        self.size = math.ceil(process_count() / (1 + shared_with))
        self._settings = settings
        self._processes: list[_Process] = []
        self._lock, self._isolating = threading.Lock(), threading.Lock()
        self._closed = threading.Event()
        self._is_watching = False

    @property
    def is_running(self) -> bool:
        return bool(self._processes)

    def call(
        self, task: Task, work: Work[Options, Item, Result], options: Options, items: list[Item]
    ) -> list[Result | BadImage]:
        """`work` in the least busy process. An item that crashes a process fails alone."""

        def alone(some: list[Item]) -> list[Result | BadImage]:
            task.check()
            process = _Process(self._settings)
            try:
                return [*process.call(task, work, options, some)]
            except _Crashed:
                half = len(some) // 2
            finally:
                process.end()
            return alone(some[:half]) + alone(some[half:]) if half else [BadImage(CRASHED)]

        try:
            with self._least_busy() as process:
                return [*process.call(task, work, options, items)]
        except _Crashed:
            structlog.get_logger().warning("a process of the pool died; its work is tried again in halves")
        # The cause may have been another call's item, so only a process with no other call can tell.
        with self._isolating:
            return alone(items)

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            self._end(lambda _: True)

    @contextmanager
    def _least_busy(self) -> Iterator[_Process]:
        with self._lock:
            if self._closed.is_set():
                raise Interrupted
            self._end(lambda process: not process.calls and not process.is_alive)
            live = [process for process in self._processes if process.is_alive]
            if len(live) < self.size and all(process.calls for process in live):
                live.append(_Process(self._settings))
                self._processes.append(live[-1])
            if not self._is_watching:
                self._is_watching = True
                threading.Thread(target=self._end_idle_processes, name="pool", daemon=True).start()
            chosen = min(live, key=lambda process: process.calls)
            chosen.calls += 1
        try:
            yield chosen
        finally:
            with self._lock:
                chosen.calls, chosen.last_used = chosen.calls - 1, time.monotonic()

    def _end_idle_processes(self) -> None:
        while not self._closed.wait(IDLE_S / 4):
            with self._lock:
                self._end(lambda process: not process.calls and time.monotonic() > process.last_used + IDLE_S)

    def _end(self, which: Callable[[_Process], bool]) -> None:
        for process in [*filter(which, self._processes)]:
            self._processes.remove(process)
            process.end()
