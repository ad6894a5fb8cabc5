"""The reading models: which views of a page each one reads."""

import hashlib
from typing import NamedTuple


class Thresholds(NamedTuple):
    """How the detector's map of text becomes regions."""

    pixel: float
    """The least probability of a pixel of text."""
    region: float
    """The least mean probability over a region."""
    dilate: bool


class Model(NamedTuple):
    zooms: tuple[float, ...]
    """The sizes that text is searched for at, relative to the usual one. All lines are read at the first."""
    margins: tuple[float, ...]
    """How widely a line is cropped, as PaddleOCR's unclip ratio. Only lines in doubt get more than the first."""
    thresholds: Thresholds
    min_score: float
    reranker: str = "default"


_RAPIDOCR = Thresholds(pixel=0.3, region=0.5, dilate=True)

MODELS = {
    "default": Model((1,), (1.6,), _RAPIDOCR, min_score=0),
    "recogniser": Model((1,), (1.6,), _RAPIDOCR, min_score=0, reranker="recogniser@built-in"),
}


def digest_of(name: str) -> str:
    """Changes with the model's row."""
    return hashlib.sha256(repr(MODELS[name]).encode()).hexdigest()[:16]
