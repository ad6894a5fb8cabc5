"""The object store's interface, and the folder that implements it in embedded mode."""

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


def fresh_key(prefix: str) -> str:
    """A key that is never used twice, so that a late delete cannot remove what was written again."""
    return f"{prefix}-{secrets.token_hex(6)}"


class FolderObjects:
    def __init__(self, root: Path) -> None:
        self.root = root

    def prepare(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)

    def check(self) -> None:
        if not os.access(self.root, os.W_OK):
            raise NotFound(f"The folder {self.root} is missing or cannot be written.")

    def put(self, key: str, data: bytes) -> None:
        with self._creating(key) as file:
            file.write(data)

    def put_file(self, key: str, path: Path) -> None:
        with path.open("rb") as source, self._creating(key) as file:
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
            (self.root / key).unlink(missing_ok=True)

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
    def _creating(self, key: str) -> Iterator[BinaryIO]:
        path = self.root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(fresh_key("partial"))
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
