"""The listing at the head of an uploaded folder, which lets the files that a collection already holds stay at home."""

import hashlib
import io
import os
import tarfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import orjson

LISTING_FOLDER = ".wordsight-listing/"
FILES_AT_ONCE = 5000


class ListedFile(NamedTuple):
    name: str
    """Its row's."""
    stamp: int
    image_id: str | None
    """Given in place of the file."""


def file_stamp(path: str, about: os.stat_result) -> int:
    """Changes whenever the file does. A copy can keep its original's size and `mtime`, but not its `ctime`."""
    described = f"{path} {about.st_size} {about.st_mtime_ns} {about.st_ctime_ns}".encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(described, digest_size=8).digest(), signed=True)


def stamps(files: Mapping[str, str]) -> list[tuple[str, int]]:
    """By name. A file that cannot be stamped, or whose name JSON cannot hold, is left out, and so always sent."""
    found = []
    for name, path in files.items():
        with suppress(OSError, UnicodeError):
            found.append((name.encode().decode(), file_stamp(path, os.stat(path))))  # noqa: PTH116
    return found


def write_listing(tar: tarfile.TarFile, listed: Iterable[ListedFile]) -> None:
    rest, part = iter(listed), 0
    while batch := [tuple(file) for file in islice(rest, FILES_AT_ONCE)]:
        member = tarfile.TarInfo(f"{LISTING_FOLDER}{(part := part + 1)}.json")
        member.size = len(content := orjson.dumps(batch))
        tar.addfile(member, io.BytesIO(content))
