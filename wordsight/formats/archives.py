"""Zip and tar archives, read as a stream and within the expansion limit."""

import io
import shutil
import stat
import tarfile
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any, NamedTuple

from wordsight.errors import BadInput, TooLarge
from wordsight.formats.binary_tables import binary_format
from wordsight.formats.images import check_size
from wordsight.formats.text import READ_ERRORS, open_bytes
from wordsight.settings import Settings
from wordsight_client.folders import is_image_name, is_stray

_ALWAYS_ALLOWED = 8 << 20
"""Bytes that any archive may expand to: a few plain bitmaps shrink a thousandfold and harm nobody."""
_UTF8_FLAG = 0x800
_ERRORS = (*READ_ERRORS, tarfile.TarError)


class _Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None
    """None for a link or a device. Valid only until the next member is taken."""


def is_archive(path: Path) -> bool:
    """By content. A gzipped table is not an archive, and nor is a spreadsheet."""
    if _is_zip(path):
        return binary_format(path) is None
    with open_bytes(path) as stream:
        header = stream.read(tarfile.BLOCKSIZE)
    return header[257:262] == b"ustar" or header == bytes(tarfile.BLOCKSIZE)  # An empty tar is all zeros.


def archive_images(path: Path, settings: Settings) -> Iterator[tuple[str, bytes | BadInput]]:
    """Each image file's name and bytes, or why that one cannot be read. Nothing is written to disk."""
    return archive_files(path, settings, is_image_name)


def archive_files(
    path: Path, settings: Settings, is_wanted: Callable[[str], bool]
) -> Iterator[tuple[str, bytes | BadInput]]:
    for member in _members(path, settings):
        if is_wanted(member.name):
            content: bytes | BadInput
            try:
                check_size(member.size, settings)
                with _open(member) as stream:
                    content = stream.read(member.size)
            except BadInput as error:
                content = error
            except _ERRORS as error:
                content = BadInput(f"damaged in the archive: {error}")
            yield member.name, content


def unpack(archive: Path, folder: Path, settings: Settings) -> None:
    """Write an archive's plain files under `folder`. A link, or a name that leads outside, is refused."""
    root = folder.resolve()
    for member in _members(archive, settings):
        if is_stray(member.name):
            continue
        try:
            target = (root / member.name).resolve()
            if PureWindowsPath(member.name).anchor or root not in target.parents:
                raise BadInput("the name leads outside the folder")
            target.parent.mkdir(parents=True, exist_ok=True)
            with _open(member) as source, target.open("wb") as sink:
                shutil.copyfileobj(source, sink)
        except (BadInput, ValueError, *_ERRORS) as error:
            raise BadInput(f"{archive.name}: {member.name}: {getattr(error, 'strerror', None) or error}") from None


def _open(member: _Member) -> IO[bytes]:
    if member.open is None or (stream := member.open()) is None:
        raise BadInput("a link or device, not a file")
    return stream


def _is_zip(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return stream.read(4) in (b"PK\3\4", b"PK\5\6")
    except OSError as error:
        raise BadInput(f"{path.name}: {error.strerror}") from None


def _members(path: Path, settings: Settings) -> Iterator[_Member]:
    read = _zip_members if _is_zip(path) else _tar_members
    limit = max(path.stat().st_size * settings.max_archive_ratio, _ALWAYS_ALLOWED)

    def check(expanded: int) -> None:
        if expanded > limit:
            cause = f"expands to more than {settings.max_archive_ratio} times its size"
            raise TooLarge(f"{path.name}: {cause} (WORDSIGHT_MAX_ARCHIVE_RATIO)")

    try:
        for member in read(path, check):
            yield member._replace(name=unicodedata.normalize("NFC", member.name.replace("\\", "/").removeprefix("./")))
    except _ERRORS as error:
        raise BadInput(f"{path.name}: the archive is damaged or cut short ({error})") from None


def _zip_members(path: Path, check: Callable[[int], None]) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        # The reader never gives more of a member than its stated size.
        check(sum(info.file_size for info in archive.infolist()))
        if any(info.flag_bits & 1 for info in archive.infolist()):
            raise BadInput(f"{path.name}: the zip has a password; unpack it first")
        for info in archive.infolist():
            if not info.filename.endswith(("/", "\\")):
                is_link = stat.S_ISLNK(info.external_attr >> 16)
                yield _Member(_zip_name(info), info.file_size, None if is_link else partial(archive.open, info))


def _zip_name(info: zipfile.ZipInfo) -> str:
    """Macs and `zip` write names in UTF-8 without the flag that says so, and `zipfile` reads those as code page 437."""
    with suppress(UnicodeError):
        if not info.flag_bits & _UTF8_FLAG:
            return info.filename.encode("cp437").decode()
    return info.filename


class _Metered:
    """Counts every byte of a tar, since its headers can be as large as its files."""

    def __init__(self, stream: io.BufferedReader, check: Callable[[int], None]) -> None:
        self._stream, self._check = stream, check
        self.count = self.data_end = 0

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        if content := len(data.rstrip(b"\0")):
            self.data_end = self.count + content
        self.count += len(data)
        self._check(self.count)
        return data


def _tar_members(path: Path, check: Callable[[int], None]) -> Iterator[_Member]:
    with open_bytes(path) as stream:
        metered: Any = _Metered(stream, check)
        with tarfile.open(fileobj=metered, mode="r|", bufsize=1 << 16, errors="replace") as archive:
            stated = 0
            while info := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
                check(stated := stated + info.size)
                if not info.isdir():
                    yield _Member(info.name, info.size, partial(archive.extractfile, info) if info.isfile() else None)
            while metered.read(1 << 16):
                pass
            # `tarfile` takes a damaged or missing header for the end. The real end is zeros, and nothing after them.
            if metered.count < archive.offset + tarfile.BLOCKSIZE or metered.data_end > archive.offset:
                raise tarfile.ReadError(f"no valid header at byte {archive.offset}")
