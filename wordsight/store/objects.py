"""The object store's interface, and the folder that implements it in embedded mode."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

from wordsight.errors import NotFound

BLOCK = 1 << 20


class Objects(Protocol):
    """Reading a missing key raises NotFound. A write is whole or absent."""

    def prepare(self) -> None: ...
    def check(self) -> None: ...
    def put(self, key: str, data: bytes) -> None: ...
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
        with self._creating(key, len(data)) as file:
            file.write(data)

    def put_file(self, key: str, path: Path) -> None:
        with path.open("rb") as source, self._creating(key, path.stat().st_size) as file:
            shutil.copyfileobj(source, file, BLOCK)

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
                for partial in path.parent.glob(f"{path.name}.partial-*"):
                    partial.unlink(missing_ok=True)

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

    @contextmanager
    def _creating(self, key: str, size: int) -> Iterator[BinaryIO]:
        if shutil.disk_usage(self.root).free - size < self._spare_bytes:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.root))
        path = self.root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.partial-{secrets.token_hex(6)}")
        try:
            with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
