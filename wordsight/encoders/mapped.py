"""Large files read in place, which take memory only while they are in use."""

import mmap
from pathlib import Path

import numpy as np

from wordsight.encoders.arrays import Array


def mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def unload(file: mmap.mmap) -> None:
    """Leave its pages to the system's file cache, from which they come back when read."""
    if hasattr(mmap, "MADV_DONTNEED"):
        file.madvise(mmap.MADV_DONTNEED)


class MappedTable:
    """The rows of a .npy file. The system maps up to megabytes around each row read, so they are unloaded after."""

    def __init__(self, path: Path) -> None:
        header, self._file = np.load(path, mmap_mode="r"), mapped(path)
        self._rows: Array = np.ndarray(header.shape, header.dtype, self._file, header.offset)

    def __getitem__(self, ids: Array) -> Array:
        rows: Array = self._rows[ids]
        unload(self._file)
        return rows
