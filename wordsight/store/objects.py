"""The object store's interface, and the folder that implements it in embedded mode."""

import errno
import io
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import BinaryIO, Protocol, cast

from wordsight.cores import waiting_threads
from wordsight.errors import NotFound
from wordsight.store.sql import batched

BLOCK = 1 << 20
IO_THREADS = 16


class Objects(Protocol):
    """Reading a missing key raises NotFound. A write is whole or absent."""

    def prepare(self) -> None: ...
    def check(self) -> None: ...
    def put(self, key: str, data: bytes) -> None: ...
    def put_all(self, objects: Iterable[tuple[str, bytes]]) -> None:
        """Many keys with their data, sooner than one by one. Writing starts before the last is given."""

    def put_file(self, key: str, path: Path) -> None: ...
    def get(self, key: str, start: int = 0, length: int | None = None) -> bytes: ...
    def stream(self, key: str) -> Iterator[bytes]: ...
    def delete(self, keys: Iterable[str]) -> None: ...
    def scan(self, prefix: str) -> Iterator[tuple[str, float]]:
        """Each key under the prefix, with the time that it was written."""


def exists(objects: Objects, key: str) -> bool:
    try:
        objects.get(key, 0, 1)
    except NotFound:
        return False
    return True


def _save(files: list[BinaryIO]) -> None:
    for file in files:
        os.fsync(file)


def _save_together(files: list[BinaryIO]) -> None:
    """A disk serves all the threads that wait with one flush. The files then leave the cache, which they would fill."""
    _evict(files)
    list(waiting_threads().map(os.fsync, files))
    _evict(files)


def _evict(files: list[BinaryIO]) -> None:
    """Linux starts to write what is not yet on the disk, and frees the memory of what is."""
    if sys.platform == "linux":
        for file in files:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class FolderObjects:
    def __init__(self, root: Path, spare_bytes: int = 0) -> None:
        """No write takes the disk's last `spare_bytes`."""
        self.root = root
        self._spare_bytes = spare_bytes

    def __str__(self) -> str:
        return f"the folder {self.root}"

    def prepare(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def check(self) -> None:
        if not os.access(self.root, os.W_OK):
            raise NotFound(f"The folder {self.root} is missing or cannot be written.")

    def put(self, key: str, data: bytes) -> None:
        self._write({key: [data]}, len(data))

    def put_all(self, objects: Iterable[tuple[str, bytes]]) -> None:
        for batch in batched(objects, IO_THREADS):
            self._write({key: [data] for key, data in batch}, sum(len(data) for _, data in batch), _save_together)

    def put_file(self, key: str, path: Path) -> None:
        with path.open("rb") as source:
            self._write({key: iter(lambda: source.read(BLOCK), b"")}, path.stat().st_size)

    def get(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        with self._open(key) as file:
            file.seek(start)
            return file.read(-1 if length is None else length)

    def stream(self, key: str) -> Iterator[bytes]:
        with self._open(key) as file:
            while block := file.read(BLOCK):
                yield block

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            try:
                (path := self.root / key).unlink()
            except FileNotFoundError:
                for draft in path.parent.glob(f"{path.name}.partial-*"):
                    draft.unlink(missing_ok=True)

    def scan(self, prefix: str) -> Iterator[tuple[str, float]]:
        for folder, _, names in os.walk(self.root / prefix):
            for path in (Path(folder, name) for name in names):
                try:
                    yield path.relative_to(self.root).as_posix(), path.stat().st_mtime
                except FileNotFoundError:
                    continue

    def _open(self, key: str) -> BinaryIO:
        try:
            return (self.root / key).open("rb")
        except FileNotFoundError:
            raise NotFound(f"The object {key} is missing from {self.root}.") from None

    def _write(
        self, objects: Mapping[str, Iterable[bytes]], size: int, save: Callable[[list[BinaryIO]], None] = _save
    ) -> None:
        """Each key's blocks go to a draft, which takes the key's name once it is on the disk.

        Paths are plain strings here, since `Path` would take a tenth of the time that an ingested photo needs.
        """
        if shutil.disk_usage(self.root).free - size < self._spare_bytes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.root))
        paths, suffix = [f"{self.root}/{key}" for key in objects], f".partial-{secrets.token_hex(6)}"
        try:
            with ExitStack() as opened:
                files = [opened.enter_context(_created(path + suffix)) for path in paths]
                for file, blocks in zip(files, objects.values(), strict=True):
                    file.writelines(blocks)
                    file.flush()
                save(files)
            for path in paths:
                os.replace(path + suffix, path)  # noqa: PTH105
        except BaseException:
            for path in paths:
                Path(path + suffix).unlink(missing_ok=True)
            raise


def _created(path: str) -> BinaryIO:
    """A new private file, in a folder that is made if need be."""
    create = partial(open, path, "wb", io.DEFAULT_BUFFER_SIZE, opener=partial(os.open, mode=0o600))
    try:
        return cast(BinaryIO, create())
    except FileNotFoundError:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return cast(BinaryIO, create())
