"""Scoring the words read on a page against its true words."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import regex

from wordsight.encoders.arrays import Floats
from wordsight.reading.methods.geometry import area, shared_areas

_SHORTEST = 3
_DIGITS = 4
"""Enough that the tables, which round again, show 77.648 as 77.6."""
_MATCHING_OVERLAP, _IGNORED_OVERLAP = 0.3, 0.4
_NOT_LATIN, _NOT_ANY_SCRIPT = regex.compile(r"[^a-z0-9]"), regex.compile(r"[^\p{L}\p{N}]")


class Placed(NamedTuple):
    """A word and its convex shape. A true word that is illegible has no text."""

    text: str
    corners: Floats


def folded(text: str, *, any_script: bool = False) -> str:
    """Only a-z and 0-9, or the letters and digits of any script, without case and accents."""
    unwanted = _NOT_ANY_SCRIPT if any_script else _NOT_LATIN
    return str(unwanted.sub("", unicodedata.normalize("NFD", text.casefold())))


def count_true(truth: Sequence[Placed], *, any_script: bool = False) -> int:
    return sum(len(folded(word.text, any_script=any_script)) >= _SHORTEST for word in truth)


def judge(read: Sequence[Placed], truth: Sequence[Placed], *, any_script: bool = False) -> list[bool | None]:
    """Whether each word read is right, or None if it is ignored. Earlier words have the first claim to a true one."""
    true_texts = [folded(word.text, any_script=any_script) for word in truth]
    unclaimed = {at for at, text in enumerate(true_texts) if len(text) >= _SHORTEST}
    overlaps = shared_areas([word.corners for word in read], [word.corners for word in truth])
    verdicts: list[bool | None] = []
    for word, shared in zip(read, overlaps, strict=True):
        text, size = folded(word.text, any_script=any_script), area(word.corners)
        matches = [
            at
            for at in shared.keys() & unclaimed
            if true_texts[at] == text and shared[at] >= _MATCHING_OVERLAP * min(size, area(truth[at].corners))
        ]
        on_uncounted = sum(own for at, own in shared.items() if len(true_texts[at]) < _SHORTEST)
        if matches:
            unclaimed.remove(max(matches, key=shared.__getitem__))
            verdicts.append(True)
        else:
            verdicts.append(None if len(text) < _SHORTEST or on_uncounted >= _IGNORED_OVERLAP * size else False)
    return verdicts


def summary(judged: Sequence[tuple[float, bool]], true_words: int, min_score: float) -> dict[str, float]:
    """From the score of each word that counts and whether it is right. Shares are in %."""
    kept = [right for score, right in judged if score >= min_score]
    return {
        "words": true_words,
        "right": sum(kept),
        "wrong": len(kept) - sum(kept),
        "recall": round(100 * sum(kept) / true_words, _DIGITS),
        "precision": round(100 * sum(kept) / max(len(kept), 1), _DIGITS),
        "f": round(200 * sum(kept) / (true_words + len(kept)), _DIGITS),
        "recall_keeping_all": round(100 * sum(right for _, right in judged) / true_words, _DIGITS),
    }


def calibration(judged: Sequence[tuple[float, bool]]) -> list[dict[str, float]]:
    """For each score rounded to a tenth: how many words have it, and the % of them that are right."""
    tenths: dict[float, list[bool]] = {}
    for score, right in sorted(judged):
        tenths.setdefault(round(score, 1), []).append(right)
    return [
        {"score": score, "words": len(own), "right": round(100 * sum(own) / len(own), _DIGITS)}
        for score, own in tenths.items()
    ]
