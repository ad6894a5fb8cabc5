"""Bounds on the memory that decoded images and large requests take at once."""

import ctypes
import hashlib
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock

from wordsight.errors import Unavailable
from wordsight.settings import Settings
from wordsight.turns import give_way, set_aside


class MemoryPool:
    """Bytes for threads. Small shares have half as much room of their own, so neither kind waits for the other."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._used = {True: 0, False: 0}
        """By whether the shares are small."""
        self._freed = threading.Condition()

    @contextmanager
    def share(self, size: int, timeout_s: float | None = None) -> Iterator[None]:
        """Wait for room. A share over the capacity is the only large one while it lasts."""
        size = min(size, self.capacity)
        is_small = size <= self.capacity / 4
        most_used = self.capacity / (2 if is_small else 1) - size
        with self._freed:
            if self._used[is_small] > most_used:
                with set_aside():
                    if not self._freed.wait_for(lambda: self._used[is_small] <= most_used, timeout_s):
                        raise Unavailable("Other large requests fill the server's memory. Try again shortly.")
            self._used[is_small] += size
        try:
            yield
        finally:
            if not is_small:
                return_freed_memory()
            with self._freed:
                self._used[is_small] -= size
                self._freed.notify_all()


_pixels = MemoryPool(96 * min(max(os.cpu_count() or 1, 2), 8) << 20)
"""What a process's images share. A larger image is decoded alone among all of the store's processes on the machine."""
_has_room = ContextVar("has_room", default=False)


@contextmanager
def room_for(size: int, settings: Settings) -> Iterator[None]:
    """Wait until `size` bytes may be used. Work that has room already does not wait again, since it might for ever."""
    if _has_room.get():
        yield
        return
    with _pixels.share(size) if size <= _pixels.capacity else _alone(settings):
        token = _has_room.set(True)
        try:
            yield
        finally:
            _has_room.reset(token)


@contextmanager
def _alone(settings: Settings) -> Iterator[None]:
    # Not in the store's home, which a cluster's processes may lack.
    name = hashlib.sha256(os.fsencode(settings.home)).hexdigest()[:16]
    with ExitStack() as held:
        try:
            with set_aside():
                held.enter_context(FileLock(Path(tempfile.gettempdir()) / f"wordsight-{name}.lock"))
        except OSError as error:
            raise Unavailable(f"Cannot write to the temporary folder (TMPDIR): {error}") from error
        held.callback(return_freed_memory)
        give_way()
        yield


def return_freed_memory() -> None:
    """glibc keeps freed memory for the process unless asked."""
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
