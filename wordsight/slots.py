"""Counted slots that processes share: locks on a file's bytes, which the system frees when their process ends."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Slots:
    """Make one for each file and process, and keep the file open: closing it anywhere frees all the process's locks."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._lock = threading.Lock()
        self._held: set[int] = set()
        """The slots of this process's threads, which the system's locks do not tell apart."""

    @contextmanager
    def hold(self, name: str, count: int) -> Iterator[bool]:
        """Hold one of a name's `count` slots if any is free, and say whether one was. It does not wait."""
        import fcntl

        def try_to_lock(byte: int) -> bool:
            with self._lock:
                if byte in self._held:
                    return False
                self._held.add(byte)
            try:
                fcntl.lockf(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
            except (BlockingIOError, PermissionError):
                self._held.remove(byte)
                return False
            return True

        first = name_digest(name)  # A lock may lie past the end of its file.
        held = next(filter(try_to_lock, range(first, first + count)), None)
        try:
            yield held is not None
        finally:
            if held is not None:
                fcntl.lockf(self._descriptor, fcntl.LOCK_UN, 1, held)
                self._held.remove(held)


def name_digest(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(os.fsencode(name), digest_size=7).digest())
