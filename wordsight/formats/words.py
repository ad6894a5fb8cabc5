"""Lists of words, texts and labels, and bilingual dictionaries."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wordsight.formats.layouts import Columns, Guess, number
from wordsight.formats.pairs import PAIR_COLUMNS
from wordsight.formats.tables import read_table
from wordsight.formats.text import checked_text, fault


def _one_column(field: str, *synonyms: str, marks: str, comments: bool = True) -> Columns:
    """A list: an entry a line, or a table whose only column of text stands beside counts or ids."""

    def guess(rows: list[list[str]]) -> Guess:
        columns = list(zip(*(rows[1:] or rows), strict=False))
        texts = [at for at, cells in enumerate(columns) if any(cell and number(cell) is None for cell in cells)]
        if len(columns) == 1 or len(texts) != 1:
            return ({field: 0}, False) if len(columns) == 1 else None
        return {field: texts[0]}, sum(bool(cell) and number(cell) is None for cell in rows[0]) > 1

    def whole_lines(path: Path, lines: list[str]) -> bool:
        body = lines[1:] or lines
        tabbed = 2 * sum("\t" in line for line in lines) > len(lines)
        counted = bool(marks) and all(re.search(rf"^\d+[{marks}]|[{marks}][\d.]*$", line) for line in body)
        # In sentences a space follows a comma.
        cut = ".csv" in path.name.lower() and 2 * sum(bool(re.search(r"[,;]\S", line)) for line in lines) > len(lines)
        return not (tabbed or counted or cut)

    return Columns({field: (field, f"{field}s", *synonyms)}, {}, guess, whole_lines, comments)


_WORDS = _one_column("word", "term", "lemma", marks=",;")
TEXT_COLUMNS = replace(
    _one_column("text", "sentence", "sentences", "content", "question", "body", marks="", comments=False),
    advice="say which holds the texts with --column",
)
_LABELS = _one_column("label", "category", "place", "class", "name", marks=",;")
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


def read_texts(path: Path) -> Iterator[tuple[int, str]]:
    """Line numbers and texts: a text a line, or the `text` column of a table."""
    return _entries(path, TEXT_COLUMNS)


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
