"""Compares two texts' numbers by value. Where a spelling is ambiguous, the reading that agrees is taken."""

import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from itertools import product
from typing import NamedTuple

from wordsight.similarity.methods.text.cleaning import edited
from wordsight.similarity.methods.text.quantities import Quantity

_DIGITS = re.compile(r"\d+(?:[.,٫٬]\d+)*")
_ROUNDING = Decimal("0.015")
"""How far a conversion between metric and other units may be off."""
_MOST_COMPARISONS = 400


class NumberMatch(NamedTuple):
    equal: list[tuple[Quantity, Quantity]]
    different: float
    """1 if each text has a number that the other lacks, however many others agree. Otherwise 0."""
    missing: float
    """The share of numbers beyond those, which only one text has."""


def match_numbers(first: Sequence[Quantity], second: Sequence[Quantity]) -> NumberMatch:
    ours, theirs = (dict.fromkeys(sorted(side, key=lambda own: not own.is_certain)) for side in (first, second))
    equal = []
    for one, other in _written_alike(list(ours), list(theirs)):
        equal.append((one, other))
        del ours[one], theirs[other]
    if len(ours) * len(theirs) <= _MOST_COMPARISONS:
        for one, other in product(list(ours), list(theirs)):
            if one in ours and other in theirs and _agree(one, other):
                equal.append((one, other))
                del ours[one], theirs[other]
    fewer, more = sorted(sum(own.is_certain for own in side) for side in (ours, theirs))
    # "One" or "un" is a number after all where the other text has another in its place.
    ones = max(
        sum(own.values == {1} for own in side) * (not any(o.is_certain for o in side)) for side in (ours, theirs)
    )
    different = min(fewer + ones, more)
    count = max(more + sum(one.is_certain or other.is_certain for one, other in equal), 1)
    return NumberMatch(equal, float(different > 0), (more - different) / count)


def _written_alike(first: list[Quantity], second: list[Quantity]) -> Iterator[tuple[Quantity, Quantity]]:
    """Quantities of the same values and unit, in the order of the texts, without comparing all with all."""
    waiting: dict[Hashable, deque[Quantity]] = defaultdict(deque)
    for other in second:
        waiting[other.values, other.unit].append(other)
    return ((one, queue.popleft()) for one in first if (queue := waiting.get((one.values, one.unit))))


def _agree(one: Quantity, other: Quantity) -> bool:
    if not _converts(one, other):
        return bool(one.values & other.values)
    assert one.unit and other.unit
    ratio = (one.unit.size / other.unit.size).normalize()
    slack = 0 if ratio.as_tuple().digits == (1,) or one.unit.dimension == "duration" else _ROUNDING
    ours, theirs = (
        [(value + unit.offset) * unit.size for value in own.values]
        for own, unit in ((one, one.unit), (other, other.unit))
    )
    return any(abs(a - b) <= slack * max(abs(a), abs(b)) for a, b in product(ours, theirs))


def _converts(one: Quantity, other: Quantity) -> bool:
    return bool(one.unit and other.unit and one.unit != other.unit and one.unit.dimension == other.unit.dimension)


def spelled_alike(
    texts: tuple[str, str], equal: Sequence[tuple[Quantity, Quantity]], same_language: bool
) -> tuple[str, str]:
    """Writes equal quantities in one way, digits before words, so that the encoder sees no difference in them."""
    edits: tuple[list[tuple[int, int, str]], ...] = ([], [])
    for pair in equal:
        with_units = _converts(*pair) or (same_language and pair[0].unit == pair[1].unit)
        spans = [(own.start, own.unit_end if with_units else own.end) for own in pair]
        spellings = [text[start:end] for text, (start, end) in zip(texts, spans, strict=True)]
        in_digits = [spelling for spelling in spellings if any(map(str.isdecimal, spelling))]
        if in_digits and spellings[0] != spellings[1]:
            chosen = min(in_digits, key=lambda spelling: (not spelling.isascii(), len(spelling), spelling))
            for side, span in zip(edits, spans, strict=True):
                side.append((*span, chosen))
    first, second = (edited(text, sorted(own)) for text, own in zip(texts, edits, strict=True))
    return first, second


def digits_distance(first: str, second: str) -> float:
    """The first method's `numbers`: the share of digit strings that only one text has, if both have some."""
    ours, theirs = (
        {tuple(unicodedata.decimal(mark) for mark in number if mark.isdecimal()) for number in _DIGITS.findall(text)}
        for text in (first, second)
    )
    return len(ours ^ theirs) / len(ours | theirs) if ours and theirs else 0.0
