"""Cutting a line into the pieces that PaddleOCR's recognisers take, and joining their CTC matrices."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordsight.encoders.arrays import Floats
from wordsight.reading.networks import Pixels, resized
from wordsight.rerank.methods.beam import Choices, Lattice, ctc_lattice

NEGLIGIBLE = 1e-4
"""A class that has no more probability than this in any frame is dropped."""
_LEAST_PADDING, _WIDTH_STEP = 8, 16
"""Widths are rounded up, since OpenVINO prepares its kernels for each new one."""
_LONGEST_PIECE = 60
"""In line heights. The network's time and memory grow with the square of a line's length."""


class Piece(NamedTuple):
    pixels: Pixels
    ends_in_gap: bool = False
    """With a word's gap at its very edge, a piece is read without the space."""

    @property
    def padded_width(self) -> int:
        return int(-(-(self.pixels.shape[1] + _LEAST_PADDING) // _WIDTH_STEP) * _WIDTH_STEP)


class CtcMatrix(NamedTuple):
    probabilities: Floats
    """[frames, classes]"""
    classes: NDArray[np.intp]
    """Each column's place in the alphabet. The first is the blank."""


def without_negligible(probabilities: Floats) -> CtcMatrix:
    """A copy of the columns that matter."""
    classes = np.union1d([0], np.flatnonzero(probabilities.max(axis=0) > NEGLIGIBLE))
    return CtcMatrix(probabilities[:, classes], classes)


def pieces_of(crop: Pixels, height: int) -> list[Piece]:
    line = resized(crop, max(round(height * crop.shape[1] / crop.shape[0]), 8), height)
    pieces = []
    while line.shape[1] > (longest := _LONGEST_PIECE * height):
        cut = _widest_gap(line[:, :longest])
        is_gap = np.ptp(line[:, cut - height // 12 : cut + height // 12]) < np.ptp(line[:, :cut]) / 3
        pieces.append(Piece(line[:, :cut], bool(is_gap)))
        line = line[:, cut:]
    return [*pieces, Piece(line)]


def joined(pieces: Sequence[Piece], matrices: Iterable[CtcMatrix], alphabet: Sequence[str]) -> tuple[Lattice, float]:
    """A line's CTC lattice, and how many of its frames lie over the text. The rest lie over padding."""
    steps: list[Choices] = []
    for piece, (probabilities, classes) in zip(pieces, matrices, strict=True):
        own = ctc_lattice(probabilities, [alphabet[index] for index in classes]).steps
        frames = len(probabilities) * piece.pixels.shape[1] / piece.padded_width
        if piece is not pieces[-1]:
            steps += own[: round(frames)]
        if piece.ends_in_gap:
            steps[-1] = [(" ", 1.0)]
    return Lattice(steps + own, ctc=True), len(steps) + frames


def _widest_gap(line: Pixels) -> int:
    """The middle of the emptiest stretch in the second half of a line."""
    height, width = line.shape[:2]
    ink = np.convolve(line.std(axis=0).mean(axis=1), np.hanning(height // 2), "same")
    return int(width // 2 + np.argmin(ink[width // 2 : width - height]))
