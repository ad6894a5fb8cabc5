"""Readings of several words are compared with the recogniser's first one only where they differ from it."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from wordsight.rerank.methods.text import letters

_MOST_REPEATS = 6


class Change(NamedTuple):
    """What a reading has in place of some words of the first reading."""

    old: str
    new: str
    positions: range
    """Of the old words."""

    @property
    def only_moves_spaces(self) -> bool:
        return letters(self.old).replace(" ", "") == letters(self.new).replace(" ", "")

    @property
    def changes_word_count(self) -> bool:
        return self.old.count(" ") != self.new.count(" ")

    @property
    def shortens_number(self) -> bool:
        old, new = (letters(text).replace(" ", "") for text in (self.old, self.new))
        return len(new) < len(old) and sum(map(str.isdecimal, new)) < sum(map(str.isdecimal, old))


def changes(first: Sequence[str], other: Sequence[str]) -> Iterator[Change]:
    """The words that `other` replaces, case and punctuation aside. Words that it only adds or drops are left out."""
    old_words, new_words = [letters(word) for word in first], [letters(word) for word in other]
    if len(first) == len(other) == 1:  # Most lists are of single words, and this is several times quicker.
        yield from [Change(first[0], other[0], range(1))] * (old_words != new_words)
        return
    # Aligning a line that repeats a word many times would take cubic time, so such words are not anchors.
    matcher = SequenceMatcher(lambda word: new_words.count(word) > _MOST_REPEATS, old_words, new_words)
    for action, start, end, other_start, other_end in matcher.get_opcodes():
        if action != "replace":
            continue
        whole = Change(" ".join(first[start:end]), " ".join(other[other_start:other_end]), range(start, end))
        if old_words[start:end] == new_words[other_start:other_end]:
            continue
        if whole.changes_word_count or whole.only_moves_spaces:
            yield whole
        else:
            for at, new in enumerate(other[other_start:other_end], start):
                if old_words[at] != letters(new):
                    yield Change(first[at], new, range(at, at + 1))
