"""The images under an s3:// prefix."""

import time
from collections.abc import Iterator

from wordsight.images.ingesting.source import IngestInput, Source
from wordsight.store.incoming import Incoming
from wordsight.store.sql import digest


def images(given: IngestInput) -> Iterator[Incoming]:
    """The prefix is read as a folder, so `photos` does not take in `photos-old/`, or as one object."""
    bucket, _, prefix = given.params.source.removeprefix("s3://").partition("/")
    folder = prefix and f"{prefix.removesuffix('/')}/"
    # S3 rounds times down to the second, so an object written just now could change again unnoticed.
    settled_before = time.time() - 1
    for key, written_at in given.run.store.bucket(bucket).scan(prefix):
        name = key.rpartition("/")[2] if key == prefix else key.removeprefix(folder)
        if (key == prefix or key.startswith(folder)) and given.takes(name):
            address = f"s3://{bucket}/{key}"
            yield Incoming(
                name,
                url=address,
                origin="bucket-in-place" if given.params.in_place else "bucket",
                address=address,
                stamp=digest(f"{address} {written_at}") if written_at < settled_before else None,
            )


SOURCE = Source(lambda given: given.params.source.startswith("s3://"), images, options=("in_place",))
