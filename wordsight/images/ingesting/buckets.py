"""The images under an s3:// prefix."""

from collections.abc import Iterator

from wordsight.images.ingesting.entries import Entry
from wordsight.store.store import Store
from wordsight_client.folders import is_image_name


def entries(store: Store, source: str, *, in_place: bool) -> Iterator[Entry]:
    """The prefix is read as a folder, so `photos` does not take in `photos-old/`, or as one object."""
    bucket, _, prefix = source.removeprefix("s3://").partition("/")
    folder = prefix and f"{prefix.removesuffix('/')}/"
    for key, changed_at in store.bucket(bucket).scan(prefix):
        name = key.rpartition("/")[2] if key == prefix else key.removeprefix(folder)
        if (key == prefix or key.startswith(folder)) and is_image_name(name):
            address = f"s3://{bucket}/{key}"
            # S3 rounds times down to the second.
            yield Entry(
                name, "bucket-in-place" if in_place else "bucket", address, changed_at=changed_at + 1, url=address
            )
