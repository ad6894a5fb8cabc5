"""The object store's interface, and the folder that implements it in embedded mode."""

import errno
import io
import os
import secrets
import shutil
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, Protocol, cast

from wordsight.errors import NotFound

BLOCK = 1 << 20
IO_THREADS = 16
_OPEN_DRAFTS = 16


class Objects(Protocol):
    """Reading a missing key raises NotFound. A write is whole or absent."""

    def prepare(self) -> None: ...
    def check(self) -> None: ...
    def put(self, key: str, data: bytes) -> None: ...
    def put_all(self, objects: Iterable[tuple[str, bytes]]) -> None:
        """Write each key's data while the next is being produced."""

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
        self.put_all([(key, data)])

    def put_all(self, objects: Iterable[tuple[str, bytes]]) -> None:
        self._write((key, len(data), [data]) for key, data in objects)

    def put_file(self, key: str, path: Path) -> None:
        with path.open("rb") as source:
            self._write([(key, path.stat().st_size, iter(lambda: source.read(BLOCK), b""))])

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

    def _write(self, objects: Iterable[tuple[str, int, Iterable[bytes]]]) -> None:
        """Each key with its size and its blocks. The disk takes several at once, so waiting for one costs little."""
        drafts: deque[_Draft] = deque()
        try:
            for key, size, blocks in objects:
                if shutil.disk_usage(self.root).free - size < self._spare_bytes:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.root))
                drafts.append(_Draft(f"{self.root}/{key}"))
                drafts[-1].write(blocks)
                if len(drafts) == _OPEN_DRAFTS:
                    _publish(drafts)
            _publish(drafts)
        finally:
            for draft in drafts:
                draft.discard()


class _Draft:
    """A file under a name of its own. Paths are plain strings, since `Path` would take a tenth of a photo's time."""

    def __init__(self, path: str) -> None:
        self._path, self._draft = path, f"{path}.partial-{secrets.token_hex(6)}"
        self._file = _created(self._draft)

    def write(self, blocks: Iterable[bytes]) -> None:
        self._file.writelines(blocks)
        self._file.flush()

    def start_saving(self) -> None:
        """Linux answers this advice by sending the file to the disk, and does not wait for it."""
        if sys.platform == "linux":
            os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def publish(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())
        os.replace(self._draft, self._path)  # noqa: PTH105

    def discard(self) -> None:
        with suppress(OSError):  # Closing tries again to write what a full disk refused.
            self._file.close()
        Path(self._draft).unlink(missing_ok=True)


def _publish(drafts: deque[_Draft]) -> None:
    """Each leaves the queue once it is on the disk under its own name."""
    for draft in drafts:
        draft.start_saving()
    while drafts:
        drafts[0].publish()
        drafts.popleft()


def _created(path: str) -> BinaryIO:
    """A new private file, in a folder that is made if need be."""
    create = partial(open, path, "wb", io.DEFAULT_BUFFER_SIZE, opener=partial(os.open, mode=0o600))
    try:
        return cast(BinaryIO, create())
    except FileNotFoundError:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return cast(BinaryIO, create())
