"""Stores of any size, made of random vectors for images whose bytes do not exist."""

import hashlib

import numpy as np

from wordsight.images import extraction
from wordsight.store import counts, features, tables
from wordsight.store.sql import batched
from wordsight.store.store import Store

COLLECTION = "synthetic"
FEATURE = "siglip2"


def image_id(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()


def vectors(numbers: list[int], dimensions: int) -> np.ndarray:
    drawn = np.random.default_rng(numbers[0]).standard_normal((len(numbers), dimensions), np.float32)
    return drawn / np.linalg.norm(drawn, axis=1, keepdims=True)


def fill(store: Store, count: int, dimensions: int = 768) -> None:
    version = extraction.as_configured(store, FEATURE)
    with store.db.write() as connection:
        owner = connection.scalar(
            tables.collections.insert().values(name=COLLECTION).returning(tables.collections.c.id)
        )
    shape = {"size": 1, "width": 1, "height": 1, "media_type": "image/jpeg"}
    for numbers in batched(range(count), 10_000):
        ids = [image_id(number) for number in numbers]
        names = [
            {"collection_id": owner, "image_id": key, "name": f"{n}.jpg"} for n, key in zip(numbers, ids, strict=True)
        ]
        with store.db.write() as connection:
            connection.execute(
                tables.images.insert(), [{"id": key, "location": f"images/{key}", **shape} for key in ids]
            )
            with counts.following(connection, ids):
                connection.execute(tables.members.insert(), names)
        features.put(store, version, dict(zip(ids, vectors(numbers, dimensions), strict=True)))
