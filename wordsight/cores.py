"""How many cores this process may use, and work spread over them in threads."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])
"""Of cgroups v2 and v1. Either gives microseconds of processor time, and the period that they are for."""
_MOST_THREADS = 8

has_one_core = ContextVar("has_one_core", default=False)
"""Set where other processes are using the other cores."""


@cache
def usable_cores() -> int:
    """Those that the process's affinity allows, or fewer if its container's limit is lower."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # No limit is written as `max` or -1.
            quota, period = (int(word) for name in names for word in (CGROUP / name).read_text().split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores


def waiting_threads() -> ThreadPoolExecutor:
    """For calls that wait on a disk or a host, which their callers bound. Idle threads are kept for the next."""
    return _waiting_threads(os.getpid())


@cache
def _waiting_threads(_process_id: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor(sys.maxsize, "waiting")


def map_on_cores(
    work: Callable[[Item], Result], items: Iterable[Item], most: int = _MOST_THREADS, spare: int = 0
) -> Iterator[Result]:
    """`map` on a thread for each core. All work in the caller's turn, and after an error no more items are started.

    A `spare` thread takes up the time that the others spend waiting for the interpreter's lock.
    """
    count = 1 if has_one_core.get() else min(usable_cores(), most)
    if count == 1:
        yield from map(work, items)
        return
    context = copy_context()
    with ThreadPoolExecutor(count + spare, "core") as threads:
        yield from threads.map(lambda item: context.copy().run(work, item), items)
