"""The words of a page as `/v1/read` gives them, and the text that was found and not read."""

from collections.abc import Sequence
from typing import Any

from wordsight.reading.methods.geometry import area, box_of, shared_areas, sides
from wordsight.reading.methods.lines import Line
from wordsight.reading.methods.order import reading_order
from wordsight.reading.methods.voting import Winner
from wordsight.reading.schemas import Box

_EXPLAINED = 5
_SURELY_TEXT = 0.5
"""The detector's least score for a region to count as found."""
_COVERED, _TOUCHED = 0.5, 0.1
_WIDEST_CHARACTER = 2
"""In line heights."""


def words_of(kept: Sequence[Winner], size: tuple[int, int], *, explain: bool) -> list[dict[str, Any]]:
    """In reading order."""
    guesses = [winner.guess for winner in kept]
    lines = reading_order(
        [guess.corners for guess in guesses],
        [guess.text for guess in guesses],
        [guess.sighting.line.region for guess in guesses],
    )
    return [
        {
            "text": guess.text,
            "score": round(score, 4),
            "box": list(box_of(guess.corners, size)),
            "recognised": guess.recognised,
            "line": number,
            "alternatives": [{"text": text, "score": round(own, 4)} for text, own in alternatives.items()],
        }
        | ({"candidates": guess.sighting.candidates[:_EXPLAINED]} if explain else {})
        for number, line in enumerate(lines)
        for guess, score, alternatives, _ in (kept[at] for at in line)
    ]


def _fills_its_place(winner: Winner) -> bool:
    """Of a word in another script, the recogniser may give only the comma, and the whole word's place."""
    length, height = sides(winner.guess.corners)
    return length <= _WIDEST_CHARACTER * height * len(winner.guess.text)


def unread_boxes(
    lines: Sequence[Line], kept: Sequence[Winner], dropped: Sequence[Winner], size: tuple[int, int]
) -> list[Box]:
    """Regions that words hardly cover, and the dropped words of the other regions."""
    firsts: dict[int, Line] = {}
    for line in lines:
        firsts.setdefault(line.region, line)
    places = [(line, line.corners) for line in firsts.values()]
    places += [(winner.guess.sighting.line, winner.guess.corners) for winner in dropped]
    places = [(line, shape) for line, shape in places if line.region_score >= _SURELY_TEXT]
    shapes = [shape for _, shape in places]
    under_words = shared_areas(shapes, [winner.guess.corners for winner in kept if _fills_its_place(winner)])
    unread: set[int] = set()
    for at, (words, others) in enumerate(zip(under_words, shared_areas(shapes, shapes), strict=True)):
        covered = sum(words.values()) + sum(others[other] for other in others.keys() & unread)
        # At a small size, a whole paragraph with its gaps may be found as one region.
        if covered < (_COVERED if places[at][0].zoom >= 1 else _TOUCHED) * area(shapes[at]):
            unread.add(at)
    return sorted((box_of(shapes[at], size) for at in unread), key=lambda box: (box[1], box[0]))
