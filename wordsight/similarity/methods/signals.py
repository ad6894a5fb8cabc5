"""The signals of our own models. Each is a distance: 0 between identical texts, about 1 between unrelated ones."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from wordsight.encoders.arrays import Array, Floats, unit

TOKEN_SIGNALS = ("cosine", "alignment", "unaligned")
PROBES = (
    "A boy is kicking a ball across the yard.",
    "Central bank raises interest rates for the third time",
    "You should soak the beans overnight before you cook them.",
    "The committee said on Tuesday that it would delay the vote.",
    "Two ships wait outside the harbour.",
    "My laptop will not start after the update.",
    "She has written several novels about her childhood.",
    "Heavy snow closes mountain roads",
)
"""Unrelated sentences. Distances are divided by their mean between these, so that the weights suit any encoder."""

_NUMBER = re.compile(r"\d+(?:[.,٫٬]\d+)*")
_ROWS_AT_ONCE = 1024


class TextVectors(NamedTuple):
    """One text's sentence vector and token vectors."""

    vector: Floats
    """[dim], unit length."""
    length: float
    """Of the mean token. It is greater for a specific text than for a vague one."""
    tokens: Floats
    """[t, hidden], unit length."""
    weights: Floats
    """[t], summing to 1."""
    importance: Floats | float = 1.0
    """[t]: how much it matters that a token has no match."""


class Scale(NamedTuple):
    """An encoder's usual length, and its distances between unrelated texts."""

    length: float
    cosine: float
    alignment: float
    unaligned: float


def text_vectors(vector: Floats, tokens: Floats) -> TextVectors:
    """`tokens` is [t, hidden] with t at least 1."""
    weights = np.full(len(tokens), 1 / len(tokens), np.float32)
    return TextVectors(vector, float(np.linalg.norm(weights @ tokens)), unit(tokens), weights)


def measure_scale(probes: Sequence[TextVectors]) -> Scale:
    length = float(np.mean([probe.length for probe in probes]))
    between = [token_distances(*pair, Scale(length, 1, 1, 1)) for pair in combinations(probes, 2)]
    return Scale(length, *np.maximum(np.mean(between, axis=0), 1e-6).tolist())


def token_distances(first: TextVectors, second: TextVectors, scale: Scale) -> tuple[float, float, float]:
    """The three TOKEN_SIGNALS. With gap = 1 - a token's best cosine in the other text:

    cosine     1 - the sentence cosine, times the two lengths: an angle counts for more between specific texts
    alignment  the mean squared gap
    unaligned  the largest gap
    """
    specificity = min(max(first.length * second.length / scale.length**2, 0.6), 2.0)
    cosine = max(1 - float(first.vector @ second.vector), 0) * specificity
    alignment = unaligned = 0.0
    for side, best in zip((first, second), _best_matches(first.tokens, second.tokens), strict=True):
        gaps = np.maximum(1 - best, 0)
        weighted = gaps * side.importance
        alignment += float((gaps * weighted) @ side.weights) / 2
        unaligned += float(weighted.max()) / 2
    return cosine / scale.cosine, alignment / scale.alignment, unaligned / scale.unaligned


def _best_matches(first: Floats, second: Floats) -> tuple[Array, Array]:
    """Each token's best cosine in the other text. Long texts go in blocks, so that memory stays linear."""
    rows, columns = [], np.full(len(second), -1, np.float32)
    for start in range(0, len(first), _ROWS_AT_ONCE):
        block = first[start : start + _ROWS_AT_ONCE] @ second.T
        rows.append(block.max(axis=1))
        columns = np.maximum(columns, block.max(axis=0))
    return np.concatenate(rows), columns


def number_distance(first: str, second: str) -> float:
    """The share of the numbers that only one text has. It is 0 unless both have some, as one may spell them out."""
    ours, theirs = _numbers(first), _numbers(second)
    return len(ours ^ theirs) / len(ours | theirs) if ours and theirs else 0.0


def _numbers(text: str) -> set[tuple[int, ...]]:
    """Digits alone, in any script, since languages swap the point and the comma."""
    return {tuple(unicodedata.decimal(mark) for mark in number if mark.isdecimal()) for number in _NUMBER.findall(text)}
