"""Memory that a worker shares with the processes that it starts: a ring of buffers, counted slots and deadlines.

It is one file with no name, which children inherit. So it takes nothing from /dev/shm, which is small in containers,
and the system frees it and its locks when the last process ends, however that ends.
"""

import hashlib
import mmap
import os
import struct
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from wordsight.cores import usable_cores

IS_AVAILABLE = os.name == "posix"

_POSITION = struct.Struct("q")
_DEADLINE = struct.Struct("qd")
_DEADLINES = 4095
_RING_START = _DEADLINE.size * (1 + _DEADLINES)
_RING_MB_A_CORE = 128


class Ticket(NamedTuple):
    offset: int
    size: int
    checksum: int


class SharedMemory:
    """The ring's next position comes first, then the deadlines, then the ring. Only what is in use takes memory."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._map = mmap.mmap(descriptor, 0)
        self.ring_bytes = len(self._map) - _RING_START
        self._lock = threading.Lock()
        self._held: set[int] = set()
        """The slots of this process's threads, which the system's locks do not tell apart."""

    def put(self, data: memoryview) -> Ticket:
        """Never waits: it writes over the oldest buffers. Two processes that race for one place lose a buffer."""
        pages = _whole_pages(data.nbytes)
        with self._lock:
            (position,) = _POSITION.unpack_from(self._map)
            position = position if position + pages <= self.ring_bytes else 0
            _POSITION.pack_into(self._map, 0, position + pages)
        if pages <= self.ring_bytes:
            os.pwrite(self.descriptor, data, _RING_START + position)
        return Ticket(_RING_START + position, data.nbytes, xxh3_64_intdigest(data))

    def take(self, ticket: Ticket) -> bytes | None:
        """None if the buffer was taken before or written over, or was put in another machine's memory."""
        data = os.pread(self.descriptor, ticket.size, ticket.offset)
        if len(data) != ticket.size or xxh3_64_intdigest(data) != ticket.checksum:
            return None
        self.free(ticket.offset, _whole_pages(ticket.size))
        return data

    def free(self, offset: int, size: int) -> None:
        if sys.platform == "linux":
            self._map.madvise(mmap.MADV_REMOVE, offset, size)

    @contextmanager
    def slot(self, name: str, count: int) -> Iterator[bool]:
        """Hold one of a name's `count` slots if any is free, and say whether one was. It does not wait."""
        import fcntl

        def try_to_lock(byte: int) -> bool:
            with self._lock:
                if byte in self._held:
                    return False
                self._held.add(byte)
            try:
                fcntl.lockf(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
            except (BlockingIOError, PermissionError):
                self._held.remove(byte)
                return False
            return True

        first = _digest(name)  # A lock may lie past the end of its file.
        held = next(filter(try_to_lock, range(first, first + count)), None)
        try:
            yield held is not None
        finally:
            if held is not None:
                fcntl.lockf(self.descriptor, fcntl.LOCK_UN, 1, held)
                self._held.remove(held)

    def deadline(self, name: str) -> float:
        """The latest time that was set for the name, or 0."""
        key = _digest(name)
        found, moment = _DEADLINE.unpack_from(self._map, _deadline_offset(key))
        return float(moment) if found == key else 0

    def extend_deadline(self, name: str, moment: float) -> None:
        """Among thousands of names, one may take the place of another."""
        key = _digest(name)
        _DEADLINE.pack_into(self._map, _deadline_offset(key), key, max(moment, self.deadline(name)))


def _whole_pages(size: int) -> int:
    return -(-size // mmap.PAGESIZE) * mmap.PAGESIZE


def _digest(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(os.fsencode(name), digest_size=7).digest())


def _deadline_offset(key: int) -> int:
    return _DEADLINE.size * (1 + key % _DEADLINES)


_ours: SharedMemory | None = None
_making = threading.Lock()


def shared_memory(inherited: int | None = None) -> SharedMemory:
    """This process's, made at the first call. A child that was not forked gives the descriptor that it was passed."""
    global _ours
    with _making:
        _ours = _ours or SharedMemory(_new_file() if inherited is None else inherited)
        return _ours


def clear_ring() -> None:
    """Free the buffers that nobody came for, as after a job was cancelled."""
    if _ours:
        _ours.free(_RING_START, _ours.ring_bytes)


def _new_file() -> int:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("wordsight")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, _RING_START + (_RING_MB_A_CORE * min(max(usable_cores(), 2), 16) << 20))
    return descriptor
