"""Stores of any size, made of random vectors for images whose bytes do not exist."""

import hashlib
from collections.abc import Callable

import numpy as np

from wordsight.images import extraction
from wordsight.store import columns, counts, features, rows, tables
from wordsight.store.sql import batched, now
from wordsight.store.store import Store

COLLECTION = "synthetic"
FEATURE = "siglip2"


def image_id(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()


def vectors(numbers: list[int], dimensions: int) -> np.ndarray:
    drawn = np.random.default_rng(numbers[0]).standard_normal((len(numbers), dimensions), np.float32)
    return drawn / np.linalg.norm(drawn, axis=1, keepdims=True)


def fill(
    store: Store,
    count: int,
    dimensions: int = 768,
    draw: Callable[[list[int], int], np.ndarray] = vectors,
    cells: Callable[[int], dict[str, object]] | None = None,
) -> None:
    """`draw` and `cells` give the vectors and the kept columns of the rows with these numbers."""
    version = extraction.as_configured(store, FEATURE)
    with store.db.write() as connection:
        owner = rows.lock_collection(connection, COLLECTION)
        if cells:
            rows.set_types(connection, owner, columns.encode(cells(0))[1], now())
    shape = {"size": 1, "width": 1, "height": 1, "media_type": "image/jpeg"}
    for numbers in batched(range(count), 10_000):
        ids = [image_id(number) for number in numbers]
        with store.db.write() as connection:
            connection.execute(
                tables.images.insert(), [{"id": key, "location": f"images/{key}", **shape} for key in ids]
            )
        features.put(store, version, dict(zip(ids, draw(numbers, dimensions), strict=True)))
        names = [
            {"collection_id": owner, "image_id": key, "name": f"{n}.jpg", "columns": cells and cells(n)}
            for n, key in zip(numbers, ids, strict=True)
        ]
        with store.db.write() as connection:
            connection.execute(tables.members.insert(), names)
    with store.db.write() as connection:
        counts.recount(connection)
