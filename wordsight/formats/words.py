"""Lists of words and labels, and bilingual dictionaries."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wordsight.formats.layouts import Columns
from wordsight.formats.pairs import PAIR_COLUMNS
from wordsight.formats.tables import read_table
from wordsight.formats.text import checked_text, fault
from wordsight.formats.texts import one_column

_WORDS = one_column("word", "term", "lemma", marks=",;")
_LABELS = one_column("label", "category", "place", "class", "name", marks=",;")
_DICTIONARY = replace(
    PAIR_COLUMNS,
    required={
        "source": (*PAIR_COLUMNS.required["sentence1"], "word"),
        "target": PAIR_COLUMNS.required["sentence2"],
    },
    optional={},
)


def _entries(path: Path, columns: Columns) -> Iterator[tuple[int, str]]:
    (field,) = columns.required
    for row in read_table(path, columns):
        yield row.line, checked_text(path, row.line, f"the {field}", row.values[field])


def read_words(path: Path) -> Iterator[str]:
    """A word or a term a line. A count after it, as in frequency lists, is passed over."""
    for line, word in _entries(path, _WORDS):
        if "\t" in word:
            raise fault(path, line, "the line has several columns, unlike the others")
        yield word


def read_labels(path: Path) -> list[str]:
    """Distinct labels in file order. Places365's `/a/apartment_building/outdoor 8` is `apartment building outdoor`."""
    labels = []
    for _, label in _entries(path, _LABELS):
        if places := re.fullmatch(r"/\w/(\S+)(\s+\d+)?", label):
            label = places[1].replace("/", " ")
        labels.append(" ".join(label.replace("_", " ").split()) or label)
    return list(dict.fromkeys(labels))


def read_dictionary(path: Path) -> Iterator[tuple[str, str]]:
    """Words and their translations, a pair a line."""
    for row in read_table(path, _DICTIONARY):
        source, target, *_ = row.values.values()  # In this order, whatever a guessed layout calls them.
        yield checked_text(path, row.line, "the word", source), checked_text(path, row.line, "the translation", target)
