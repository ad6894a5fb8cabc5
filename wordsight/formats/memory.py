"""The bound on the memory that decoded images take at once."""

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

_POOL_BYTES = 96 * min(max(os.cpu_count() or 1, 2), 8) << 20
"""What a process's images share. A larger image is decoded alone among all of the store's processes on the machine."""
_SMALL_BYTES = 16 << 20
"""Such images have half as much room again, so that they never wait for large ones."""

_pool = threading.Condition()
_pool_used = 0
_has_room = ContextVar("has_room", default=False)


@contextmanager
def room_for(size: int, settings: Settings) -> Iterator[None]:
    """Wait until `size` bytes may be used. Work that has room already does not wait again, since it might for ever."""
    if _has_room.get():
        yield
        return
    with _in_pool(size) if size <= _POOL_BYTES else _alone(settings):
        token = _has_room.set(True)
        try:
            yield
        finally:
            _has_room.reset(token)


@contextmanager
def _in_pool(size: int) -> Iterator[None]:
    global _pool_used
    most = _POOL_BYTES * (1.5 if size <= _SMALL_BYTES else 1) - size
    with _pool:
        if _pool_used > most:
            with set_aside():
                _pool.wait_for(lambda: _pool_used <= most)
        _pool_used += size
    try:
        yield
    finally:
        with _pool:
            _pool_used -= size
            _pool.notify_all()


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
