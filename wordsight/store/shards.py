"""Shards: immutable objects of little-endian float32 vectors, read by range and checked row by row."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from typing import NamedTuple

from wordsight.errors import NotFound
from wordsight.store.objects import Objects

MAX_GAP_BYTES = 256 << 10
"""Reading past this much costs more than a second request."""


class Place(NamedTuple):
    key: str
    start: int
    length: int
    checksum: int


def write(objects: Objects, key: str, vectors: Sequence[bytes]) -> list[Place]:
    objects.put(key, b"".join(vectors))
    starts = accumulate(map(len, vectors), initial=0)
    return [Place(key, start, len(vector), zlib.crc32(vector)) for start, vector in zip(starts, vectors, strict=False)]


def read(objects: Objects, places: Sequence[Place]) -> dict[Place, bytes]:
    """The vectors that are there and intact, with one request for each run of nearby rows."""
    by_shard: dict[str, list[list[Place]]] = defaultdict(list)
    for place in sorted(places):
        runs = by_shard[place.key]
        if not runs or place.start - runs[-1][-1].start - runs[-1][-1].length > MAX_GAP_BYTES:
            runs.append([])
        runs[-1].append(place)

    def read_run(run: list[Place]) -> dict[Place, bytes]:
        first, last = run[0], run[-1]
        try:
            data = objects.get(first.key, first.start, last.start + last.length - first.start)
        except NotFound:
            return {}
        rows = ((place, data[(start := place.start - first.start) : start + place.length]) for place in run)
        return {place: vector for place, vector in rows if zlib.crc32(vector) == place.checksum}

    runs = [run for shard in by_shard.values() for run in shard]
    if len(runs) == 1:
        return read_run(runs[0])
    with ThreadPoolExecutor(8) as pool:
        return {place: vector for found in pool.map(read_run, runs) for place, vector in found.items()}
