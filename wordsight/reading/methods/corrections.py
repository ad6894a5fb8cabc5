"""People's corrections of words. Each is tied to a place on the page, so it holds for any model's words."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import dist
from typing import Any

from wordsight.rerank.formats.cocotext_results import overlap

Word = dict[str, Any]
"""Anything with a `text`, a `box` and a `page`. In a correction, empty text removes a word, and None undoes.

A word that was typed into a list without a box has the box `[x, y, 0, n]`: it is the nth after the word whose middle is
at x, y, or the nth of its page if both are 0. So each has a place of its own, by which it can be corrected again.
"""

_SAME_WORD = 0.4
_SAME_CORRECTION = 0.7
_INSIDE = 0.7


def _overlap(first: Word, second: Word) -> float:
    if first["page"] != second["page"]:
        return 0.0
    return 1.0 if list(first["box"]) == list(second["box"]) else overlap(first["box"], second["box"])


def _lies_inside(word: Word, other: Word) -> bool:
    shared, (area, other_area) = _overlap(word, other), (w["box"][2] * w["box"][3] for w in (word, other))
    return bool(shared * (area + other_area) / (1 + shared) >= _INSIDE * area)


def word_at(place: Word, words: Sequence[Word]) -> int | None:
    """The index of the word whose box is most like this one, if any is."""
    shared, index = max(((_overlap(place, word), -at) for at, word in enumerate(words)), default=(0.0, 0))
    return -index if shared >= _SAME_WORD else None


def covered_by(correction: Word, words: Sequence[Word]) -> list[int]:
    """The word in its place, or else the pieces that the model cut that word into."""
    inside = [at for at, word in enumerate(words) if _lies_inside(word, correction)]
    best = word_at(correction, words)
    if best is None or (best in inside and _overlap(correction, words[best]) < _SAME_CORRECTION):
        return inside
    return [best]


def in_force(history: Iterable[Word], until: float | None = None) -> list[Word]:
    """A correction replaces earlier ones in its place. Those made together have the same `at`, and all stand."""
    active: list[Word] = []
    for new in history:
        if until is None or new["at"] <= until:
            active = [old for old in active if old["at"] == new["at"] or _overlap(old, new) < _SAME_CORRECTION]
            active += [new] * (new["text"] is not None)
    return active


def corrected(words: Sequence[Word], corrections: Sequence[Word]) -> list[Word]:
    """The model's words with the corrections in their places, each marked `corrected` or not."""
    slots = [[word | {"corrected": False}] for word in words]
    covered = [covered_by(correction, words) for correction in corrections]
    for index in {index for indices in covered for index in indices}:
        slots[index] = []
    added = []
    for correction, indices in zip(corrections, covered, strict=True):
        if correction["text"]:
            new = {name: correction[name] for name in ("text", "box", "page")}
            new |= {"score": 1.0, "alternatives": [], "corrected": True}
            new["recognised"] = " ".join(words[index]["recognised"] for index in indices)
            if indices:
                slots[indices[0]].append(new | {"line": words[indices[0]]["line"]})
            else:
                added.append(new)
    result = [word for slot in slots for word in slot]
    for new in added:
        if not _is_typed(new):
            _insert(result, new)
    for new in sorted(filter(_is_typed, added), key=lambda word: list(word["box"]), reverse=True):
        _insert_typed(result, new)
    return result


def _is_typed(word: Word) -> bool:
    return bool(word["box"][3] and not word["box"][2])


def _middle(word: Word) -> tuple[int, int]:
    x, y, width, height = word["box"]
    return x + width // 2, y + height // 2


def _insert_typed(words: list[Word], new: Word) -> None:
    """Straight after the word that it follows, or else at the start of its page."""
    on_page = [at for at, word in enumerate(words) if word["page"] == new["page"]]
    boxed = [at for at in on_page if words[at]["box"][2]]
    if boxed and any(point := new["box"][:2]):
        before = min(boxed, key=lambda at: dist(_middle(words[at]), point))
        words.insert(before + 1, new | {"line": words[before]["line"]})
    else:
        line = words[on_page[0]]["line"] if on_page else max((word["line"] for word in words), default=-1) + 1
        words.insert(sum(word["page"] < new["page"] for word in words), new | {"line": line})


def _insert(words: list[Word], new: Word) -> None:
    """Beside the nearest word of its row, or else on a line of its own at the end of its page."""
    x, middle = new["box"][0], new["box"][1] + new["box"][3] / 2
    row = [
        at
        for at, word in enumerate(words)
        if word["page"] == new["page"] and any(new["box"]) and 0 <= middle - word["box"][1] <= word["box"][3]
    ]
    if row:
        nearest = min(row, key=lambda at: abs(words[at]["box"][0] - x))
        words.insert(nearest + (words[nearest]["box"][0] < x), new | {"line": words[nearest]["line"]})
    else:
        line = max((word["line"] for word in words), default=-1) + 1
        words.insert(sum(word["page"] <= new["page"] for word in words), new | {"line": line})


def _with_places(edited: Sequence[Word]) -> Iterator[Word]:
    """A word without a box follows the one before it in the list, unless it names a later page."""
    page, point, count = 0, (0, 0), 0
    for word in (word for word in edited if word["text"]):
        if word["box"][2]:
            page, point, count = word["page"], _middle(word), 0
            yield word
            continue
        if word["page"] > page:
            page, point, count = word["page"], (0, 0), 0
        count += 1
        yield word | {"page": page, "box": [*point, 0, count]}


def differences(words: Sequence[Word], edited: Sequence[Word]) -> list[Word]:
    """The corrections that turn the model's words into a person's whole list of them."""
    in_place_of: dict[int | None, list[Word]] = {}
    for (page, *box), same_box in groupby(_with_places(edited), key=lambda word: (word["page"], *word["box"])):
        if text := " ".join(word["text"] for word in same_box).strip():
            word = {"text": text, "box": box, "page": page}
            in_place_of.setdefault(word_at(word, words), []).append(word)
    found = []
    for index, word in enumerate(words):
        new = in_place_of.get(index, [{"text": "", "box": word["box"], "page": word["page"]}])
        found += new * ([entry["text"] for entry in new] != [word["text"]])
    return found + in_place_of.get(None, [])
