"""Getting entries' bytes: many at once, but never many in memory."""

from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path

from wordsight.errors import BadInput, StoreAway, WordsightError
from wordsight.formats.images import check_size
from wordsight.images.ingesting.entries import Entry
from wordsight.jobs.run import Run
from wordsight.sources.download import downloader

MAX_THREADS = 32


def load(run: Run, entry: Entry) -> bytes | BadInput:
    run.check()
    try:
        if entry.origin == "url":
            return downloader(run.settings).get(entry.address, check=run.check)
        return _from_disk(run, entry.address) if entry.origin == "path" else _from_bucket(run, entry.address)
    except StoreAway:
        raise
    except WordsightError as error:
        return error if isinstance(error, BadInput) else BadInput(str(error))


def load_all(run: Run, entries: Mapping[int, Entry]) -> Iterator[tuple[int, bytes | BadInput]]:
    """In the order that they arrive, so that a slow host holds up no other."""
    hosts = {entry.address.partition("://")[2].partition("/")[0] for entry in entries.values()}
    threads = max(1, min(MAX_THREADS, len(hosts) * run.settings.fetch_per_host))
    waiting = iter(entries.items())
    running: dict[Future[bytes | BadInput], int] = {}
    with ThreadPoolExecutor(threads) as pool:
        while True:
            for index, entry in islice(waiting, threads - len(running)):
                running[pool.submit(load, run, entry)] = index
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


def _from_disk(run: Run, address: str) -> bytes:
    try:
        path = run.permit(Path(address))
        check_size(path.stat().st_size, run.settings)
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise BadInput(getattr(error, "strerror", None) or "not a usable path") from None


def _from_bucket(run: Run, address: str) -> bytes:
    bucket, _, key = address.removeprefix("s3://").partition("/")
    data = bytearray()
    for block in run.store.bucket(bucket).stream(key):
        data += block
        check_size(len(data), run.settings)
    return bytes(data)
