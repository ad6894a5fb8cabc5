"""Getting images' bytes: many at once, but never many in memory."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

from wordsight.errors import BadInput, StoreAway, WordsightError
from wordsight.formats.images import check_size
from wordsight.images.ingesting import placeholders
from wordsight.images.ingesting.local_files import read_file
from wordsight.jobs.run import Run
from wordsight.store.incoming import Incoming

MAX_THREADS = 32
GROUP_IMAGES = 64
GROUP_BYTES = 64 << 20
GROUP_UNLOADED = 2000


def load(run: Run, image: Incoming) -> Incoming:
    run.check()
    try:
        if image.origin == "url":
            return placeholders.download(run, image)
        return image.loaded((read_file if image.origin == "path" else _from_bucket)(run, image.address))
    except StoreAway:
        raise
    except WordsightError as error:
        return image.loaded(error if isinstance(error, BadInput) else BadInput(str(error)))


def load_all(run: Run, images: Mapping[int, Incoming]) -> Iterator[tuple[int, Incoming]]:
    """In the order that they arrive, so that a slow host holds up no other."""
    hosts = {image.address.partition("://")[2].partition("/")[0] for image in images.values()}
    threads = max(1, min(MAX_THREADS, len(hosts) * run.settings.fetch_per_host))
    waiting = iter(images.items())
    running: dict[Future[Incoming], int] = {}
    with ThreadPoolExecutor(threads) as pool:
        while True:
            for index, image in islice(waiting, threads - len(running)):
                running[pool.submit(load, run, image)] = index
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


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


def _from_bucket(run: Run, address: str) -> bytes:
    bucket, _, key = address.removeprefix("s3://").partition("/")
    data = bytearray()
    for block in run.store.bucket(bucket).stream(key):
        data += block
        check_size(len(data), run.settings)
    return bytes(data)
