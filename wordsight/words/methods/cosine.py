"""The cosine that every measure rests on."""

from wordsight.encoders.arrays import Array, Floats, unit


def cosines(first: Array, second: Array) -> Floats:
    """[n, d], [m, d] -> [n, m]."""
    return unit(first) @ unit(second).T
