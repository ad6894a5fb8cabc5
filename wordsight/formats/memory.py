"""Bounds on the memory that decoded images and large requests take at once."""

import ctypes
import hashlib
import math
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from wordsight.cores import has_one_core, usable_cores
from wordsight.errors import Unavailable
from wordsight.settings import Settings
from wordsight.shared_memory import shared_memory
from wordsight.turns import Abandoned, caller_is_gone, give_way, set_aside

_CHECK_S = 0.25


class MemoryPool:
    """Bytes for threads. Small shares have half as much room of their own, so neither kind waits for the other."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._used = {True: 0, False: 0}
        """By whether the shares are small."""
        self._freed = threading.Condition()

    @contextmanager
    def share(self, size: int, timeout_s: float = math.inf) -> Iterator[None]:
        """Wait for room. A share over the capacity is the only large one while it lasts."""
        size = min(size, self.capacity)
        is_small = size <= self.capacity / 4
        most_used = self.capacity / (2 if is_small else 1) - size
        with self._freed:
            if self._used[is_small] > most_used:
                _wait(lambda: self._freed.wait_for(lambda: self._used[is_small] <= most_used, _CHECK_S), timeout_s)
            self._used[is_small] += size
        try:
            yield
        finally:
            if not is_small:
                return_freed_memory()
            with self._freed:
                self._used[is_small] -= size
                self._freed.notify_all()


_BYTES_A_CORE = 96 << 20
_pixels = MemoryPool(_BYTES_A_CORE * min(max(usable_cores(), 2), 8))
"""What a process's images share. A larger image is decoded alone among all of the store's processes on the machine."""
_one_cores_pixels = MemoryPool(_BYTES_A_CORE)
"""In its place, in a process that has one core."""
_has_room = ContextVar("has_room", default=False)


@contextmanager
def room_for(size: int, settings: Settings) -> Iterator[None]:
    """Wait until `size` bytes may be used. Work that has room already does not wait again, since it might for ever."""
    if _has_room.get():
        yield
        return
    with _share(size) if size <= _pixels.capacity else _alone(settings):
        token = _has_room.set(True)
        try:
            yield
        finally:
            _has_room.reset(token)


def _share(size: int) -> AbstractContextManager[None]:
    if not has_one_core.get():
        return _pixels.share(size)
    return _one_cores_pixels.share(size) if size <= _BYTES_A_CORE else _among_processes(size)


@contextmanager
def _among_processes(size: int) -> Iterator[None]:
    """Over a pool's processes, only as many such images at once as one process would take."""
    with _one_cores_pixels.share(size):
        while True:
            with shared_memory().slots.hold("pixels", _pixels.capacity // size) as is_ours:
                if is_ours:
                    yield
                    return
            time.sleep(_CHECK_S / 10)


@contextmanager
def _alone(settings: Settings) -> Iterator[None]:
    # Not in the store's home, which a cluster's processes may lack.
    name = hashlib.sha256(os.fsencode(settings.home)).hexdigest()[:16]
    lock = FileLock(Path(tempfile.gettempdir()) / f"wordsight-{name}.lock")

    def acquire() -> bool:
        try:
            lock.acquire(_CHECK_S)
        except Timeout:
            return False
        except OSError as error:
            raise Unavailable(f"Cannot write to the temporary folder (TMPDIR): {error}") from error
        return True

    _wait(acquire)
    try:
        give_way()
        yield
    finally:
        return_freed_memory()
        lock.release()


def _wait(try_for_a_while: Callable[[], bool], timeout_s: float = math.inf) -> None:
    deadline = time.monotonic() + timeout_s
    with set_aside():
        while not try_for_a_while():
            if caller_is_gone.get()():
                raise Abandoned
            if time.monotonic() > deadline:
                raise Unavailable("Other large requests fill the server's memory. Try again shortly.")


def return_freed_memory() -> None:
    """glibc keeps freed memory for the process unless asked."""
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
