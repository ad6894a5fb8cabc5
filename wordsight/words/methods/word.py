"""A word, with all that was looked up for it."""

from typing import NamedTuple

from wordsight.encoders.arrays import Floats


class Word(NamedTuple):
    text: str
    vector: Floats | None
    """A word without one is like itself and like no other."""
    images: Floats | None = None
    """[n, d]. For a model that only averages them, their mean alone will do."""
    dispersion: float = 1.0
