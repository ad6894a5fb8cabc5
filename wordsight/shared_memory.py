"""Memory that a worker shares with the processes that it starts: buffers, counted slots and deadlines.

It is one file with no name, which children inherit. So it takes nothing from /dev/shm, which is small in containers,
and the system frees it and its locks when the last process ends, however that ends.
"""

import mmap
import os
import struct
import sys
import tempfile
import threading
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from wordsight.cores import usable_cores
from wordsight.slots import Slots, name_digest

IS_AVAILABLE = os.name == "posix"

_DEADLINE = struct.Struct("qd")
_DEADLINES = 4096
_BLOCK = 32 << 10
_BLOCKS_A_CORE, _MOST_CORES = 4096, 16
_MARKS_START = _DEADLINE.size * _DEADLINES
_BLOCKS_START = _MARKS_START + _BLOCKS_A_CORE * _MOST_CORES
_FREE, _IN_USE = b"\0", b"\1"


class Ticket(NamedTuple):
    block: int
    size: int
    checksum: int


class SharedMemory:
    """The deadlines come first, then a byte that marks each block as free or in use, then the blocks.

    A buffer takes the first free blocks, so few are ever touched, and the system seldom has to clear new pages.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._map = mmap.mmap(descriptor, 0)
        self.buffer_bytes = len(self._map) - _BLOCKS_START
        self._lock = threading.Lock()
        self.slots = Slots(descriptor)

    def put(self, data: memoryview) -> Ticket:
        """Never waits: when there is no room, buffers that nobody came for are written over."""
        block = 0
        if data.nbytes <= self.buffer_bytes:
            block = self._claim(_blocks(data.nbytes))
            os.pwrite(self.descriptor, data, _BLOCKS_START + block * _BLOCK)
        return Ticket(block, data.nbytes, xxh3_64_intdigest(data))

    def take(self, ticket: Ticket) -> bytes | None:
        """None if the buffer was written over, or was put in another machine's memory."""
        data = os.pread(self.descriptor, ticket.size, _BLOCKS_START + ticket.block * _BLOCK)
        if len(data) != ticket.size or xxh3_64_intdigest(data) != ticket.checksum:
            return None
        self._mark(ticket.block, _blocks(ticket.size), _FREE)
        return data

    def clear(self) -> None:
        """Drop all buffers, and give their memory back to the system."""
        self._mark(0, self.buffer_bytes // _BLOCK, _FREE)
        if sys.platform == "linux":
            self._map.madvise(mmap.MADV_REMOVE, _BLOCKS_START, self.buffer_bytes)

    def _claim(self, count: int) -> int:
        """The first of `count` blocks in a row, which are now ours."""
        import fcntl

        total = self.buffer_bytes // _BLOCK
        with self._lock:
            fcntl.lockf(self.descriptor, fcntl.LOCK_EX, 1)
            try:
                first = self._map.find(_FREE * count, _MARKS_START, _MARKS_START + total) - _MARKS_START
                if first < 0:
                    self._mark(first := 0, total, _FREE)
                self._mark(first, count, _IN_USE)
            finally:
                fcntl.lockf(self.descriptor, fcntl.LOCK_UN, 1)
        return first

    def _mark(self, first: int, count: int, state: bytes) -> None:
        self._map[_MARKS_START + first : _MARKS_START + first + count] = state * count

    def deadline(self, name: str) -> float:
        """The latest time that was set for the name, or 0."""
        key = name_digest(name)
        found, moment = _DEADLINE.unpack_from(self._map, _deadline_offset(key))
        return float(moment) if found == key else 0

    def extend_deadline(self, name: str, moment: float) -> None:
        """Among thousands of names, one may take the place of another."""
        key = name_digest(name)
        _DEADLINE.pack_into(self._map, _deadline_offset(key), key, max(moment, self.deadline(name)))


def _blocks(size: int) -> int:
    return -(-size // _BLOCK)


def _deadline_offset(key: int) -> int:
    return _DEADLINE.size * (key % _DEADLINES)


_ours: SharedMemory | None = None
_making = threading.Lock()


def shared_memory(inherited: int | None = None) -> SharedMemory:
    """This process's, made at the first call. A child that was not forked gives the descriptor that it was passed."""
    global _ours
    with _making:
        _ours = _ours or SharedMemory(_new_file() if inherited is None else inherited)
        return _ours


def clear_buffers() -> None:
    """Call it when no job is running."""
    if _ours:
        _ours.clear()


def _new_file() -> int:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("wordsight")
    else:
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
    os.ftruncate(descriptor, _BLOCKS_START + _BLOCK * _BLOCKS_A_CORE * min(max(usable_cores(), 2), _MOST_CORES))
    return descriptor
