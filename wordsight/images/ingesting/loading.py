"""Getting images' bytes: many at once, but never many in memory."""

import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from itertools import islice
from queue import SimpleQueue

from wordsight.cores import waiting_threads
from wordsight.errors import BadInput, StoreAway, WordsightError
from wordsight.formats.images import check_size
from wordsight.images.ingesting import placeholders
from wordsight.images.ingesting.local_files import read_file
from wordsight.jobs.task import Task
from wordsight.store.incoming import Incoming

MAX_THREADS = 32
GROUP_IMAGES = 64
GROUP_BYTES = 64 << 20
GROUP_UNLOADED = 2000
_QUICK_READ_S, _SLOW_READS = 0.001, 4
"""After this many slower reads in a row, threads save more time than they cost."""


def load(task: Task, image: Incoming) -> Incoming:
    task.check()
    try:
        if image.origin == "url":
            return placeholders.download(task, image)
        return image.loaded((read_file if image.origin == "path" else _from_bucket)(task, image.address))
    except StoreAway:
        raise
    except WordsightError as error:
        return image.loaded(error if isinstance(error, BadInput) else BadInput(str(error)))


def load_all(task: Task, images: Mapping[int, Incoming]) -> Iterator[tuple[int, Incoming]]:
    """In the order that they arrive. Files are read in this thread for as long as their disk answers quickly."""
    waiting, slow_in_a_row = dict(images), 0
    for index, image in images.items():
        if image.origin != "path" or slow_in_a_row == _SLOW_READS:
            break
        started = time.perf_counter()
        loaded = load(task, waiting.pop(index))
        slow_in_a_row = slow_in_a_row + 1 if time.perf_counter() > started + _QUICK_READ_S else 0
        yield index, loaded
    if waiting:
        yield from _load_in_threads(task, waiting)


def _load_in_threads(task: Task, images: Mapping[int, Incoming]) -> Iterator[tuple[int, Incoming]]:
    """A slow host holds up no other."""
    hosts = {image.address.partition("://")[2].partition("/")[0] for image in images.values()}
    threads = max(1, min(MAX_THREADS, len(hosts) * task.settings.fetch_per_host))
    waiting = iter(images.items())
    running: dict[Future[Incoming], int] = {}
    ended: SimpleQueue[Future[Incoming]] = SimpleQueue()
    try:
        while True:
            for index, image in islice(waiting, threads - len(running)):
                running[future := waiting_threads().submit(load, task, image)] = index
                future.add_done_callback(ended.put)
            if not running:
                return
            yield running.pop(future := ended.get()), future.result()
    finally:
        wait(running)


def in_groups(numbered: Iterable[tuple[int, Incoming]]) -> Iterator[dict[int, Incoming]]:
    """As many as are worth one transaction, and no more than are safe to hold. Each group is sorted by number."""
    group: dict[int, Incoming] = {}
    loaded = size = 0
    for number, image in numbered:
        group[number] = image
        loaded, size = loaded + (image.data is not None), size + len(image.data or b"")
        if loaded == GROUP_IMAGES or size >= GROUP_BYTES or len(group) == GROUP_UNLOADED:
            yield dict(sorted(group.items()))
            group, loaded, size = {}, 0, 0
    if group:
        yield dict(sorted(group.items()))


def _from_bucket(task: Task, address: str) -> bytes:
    bucket, _, key = address.removeprefix("s3://").partition("/")
    data = bytearray()
    for block in task.store.bucket(bucket).stream(key):
        data += block
        check_size(len(data), task.settings)
    return bytes(data)
