"""Pairs of sentences or words, with or without a score."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from wordsight.errors import BadInput
from wordsight.formats.layouts import NAME, Columns, Guess, number
from wordsight.formats.tables import Row, Table, read_table
from wordsight.formats.text import checked_text, fault, read_lines
from wordsight.formats.texts import text_of, with_ids

_NOUNS = ("sentence", "text", "sent", "s", "question", "word", "w", "phrase", "string")
_LANGUAGES = {
    *("en", "es", "it", "de", "fr", "nl", "pt", "hr", "ar", "tr", "ru", "zh", "ja"),
    *("english", "spanish", "italian", "german", "french", "dutch", "portuguese", "croatian"),
    *("arabic", "turkish", "russian", "chinese", "japanese"),
}
_NO_VALUE = ("", "na", "n/a", "nan", "inf", "null", "none", "-")
_LAYOUTS = {"tt": (0, 1), "ttn": (0, 1, 2), "ntt": (1, 2, 0), "nttn": (1, 2, 3)}


class Pair(NamedTuple):
    first: str
    second: str
    score: float | None
    line: int


def _guess(rows: list[list[str]]) -> Guess:
    """Tell the layout from which columns hold numbers (n) and which text (t)."""
    columns = [
        [cell for cell in column if cell.lower() not in _NO_VALUE] for column in zip(*(rows[1:] or rows), strict=False)
    ]
    kinds = ("n" if 2 * sum(number(cell) is not None for cell in cells) > len(cells) else "t" for cells in columns)
    used = max((at + 1 for row in rows for at, cell in enumerate(row) if cell), default=0)
    shape = "".join(kinds)[:used]
    if re.fullmatch("tt.nnt+", shape):  # The STS Benchmark: genre, file, year, id, score, sentences, sources.
        return {"sentence1": 5, "sentence2": 6, "score": 4}, False
    if shape not in _LAYOUTS:
        return None
    positions = dict(zip(("sentence1", "sentence2", "score"), _LAYOUTS[shape], strict=False))
    if shape == "ntt" and len(columns[0]) > 1 and _counts_up(columns[0]):
        del positions["score"]
    return positions, _is_header(rows[0], shape) or (shape == "tt" and _names_over_sentences(rows))


def _is_header(row: list[str], shape: str) -> bool:
    """Whether a first row is names that we do not know: short ones over a column of numbers, or two languages."""
    cells = [cell.lower() for cell in row[: len(shape)]]
    if shape == "tt":
        return len(set(cells) & _LANGUAGES) == 2 or any(re.fullmatch(r"(sentence|text|word)\W?[12]", c) for c in cells)
    names = [cell for at, cell in enumerate(cells) if cell or at]  # A data frame's index has no name.
    return len(cells) == len(shape) and all(NAME.fullmatch(name) and name not in _NO_VALUE for name in names)


def _names_over_sentences(rows: list[list[str]]) -> bool:
    """`title,title_es` is a header, where the rows below are sentences."""
    names, texts = rows[0][:2], [cell for row in rows[1:] for cell in row[:2]]
    sentences = sum(" " in text and not text[0].islower() for text in texts)
    return 2 * sentences > len(texts) and all(re.fullmatch(r"[a-z]\w*|\w+_\w+", name) for name in names)


def _counts_up(cells: list[str]) -> bool:
    return (
        cells[0].isdecimal()
        and len(cells[0]) < 20
        and cells == [str(int(cells[0]) + step) for step in range(len(cells))]
    )


def _names(digit: str, letter: str, *others: str) -> tuple[str, ...]:
    return (*(noun + suffix for noun in _NOUNS for suffix in (digit, letter) if len(noun + suffix) > 2), *others)


PAIR_COLUMNS = Columns(
    required={
        "sentence1": _names("1", "a", "s1", "w1", "first", "source", "src", "premise"),
        "sentence2": _names("2", "b", "s2", "w2", "second", "target", "tgt", "translation", "hypothesis"),
    },
    optional={
        "score": (
            *("score", "similarityscore", "similarity", "sim", "gold", "goldscore", "relatednessscore", "relatedness"),
            *("simlex999", "humanmean", "averagescore", "rating", "label", "isduplicate"),
        )
    },
    guess=_guess,
)
_SEMEVAL_COLUMNS = replace(PAIR_COLUMNS, guess=lambda rows: ({"sentence1": 0, "sentence2": 1}, False), comments=False)


def gold_file(path: Path) -> Path | None:
    """The file of scores that lies beside a SemEval input file: `STS.gs.X.txt` for `STS.input.X.txt`."""
    gold = path.with_name(path.name.replace(".input.", ".gs."))
    return gold if gold != path and gold.is_file() else None


def pair_table(path: Path, columns: Sequence[str] | None = None) -> Table:
    """A table to score, with the fields `sentence1` and `sentence2`, and `id` if it has ids."""
    wanted = _SEMEVAL_COLUMNS if gold_file(path) else replace(PAIR_COLUMNS, advice="say which with --columns A,B")
    return with_ids(read_table(path, wanted.chosen(*columns or ())))


def texts_of_pair(table: Table, row: Row) -> tuple[str, str] | None:
    """None if either is blank."""
    _score(table.path, row, required=False)
    first, second = text_of(table, row, "sentence1"), text_of(table, row, "sentence2")
    return (first, second) if first and second else None


def read_pairs(path: Path, *, scored: bool = False) -> Iterator[Pair]:
    """The pairs in file order. With `scored`, each must have a score."""
    if re.match(r"STS\w*\.gs\.", path.name):
        raise BadInput(f"{path.name}: this holds only scores; give {path.name.replace('.gs.', '.input.')} alone")
    gold = gold_file(path)
    for row in _with_gold(path, gold, scored) if gold else read_table(path, PAIR_COLUMNS):
        first = checked_text(path, row.line, "sentence1", row.values["sentence1"])
        second = checked_text(path, row.line, "sentence2", row.values["sentence2"])
        yield Pair(first, second, _score(path, row, scored), row.line)


def _score(path: Path, row: Row, required: bool) -> float | None:
    if "score" not in row.values:
        if required:
            where = "its gold file (.gs.) is not beside it" if ".input." in path.name else "there is no score column"
            raise fault(path, row.line, f"the pairs need scores, but {where}")
        return None
    text = row.values["score"]
    if (score := number(text)) is not None:
        return score
    shifted = row.ragged and (text or number(row.values["sentence2"]) is not None)
    if shifted:
        raise fault(path, row.line, "the row has a cell too many or too few, so its score is out of place")
    if required:
        raise fault(path, row.line, f"the score {text[:40]!r} is not a number" if text else "the score is missing")
    return None


def _with_gold(path: Path, gold: Path, scored: bool) -> Iterator[Row]:
    """SemEval marks a pair that was left out of its evaluation with a blank line in the gold file."""
    for row, mark in zip_longest(read_table(path, _SEMEVAL_COLUMNS), read_lines(gold)):
        score = mark.text.strip() if mark else ""
        if row is None and not score:
            continue
        if row is None or mark is None or row.line != mark.number:
            line = mark.number if mark else row.line
            raise fault(path, line, f"the lines of this file and of {gold.name} do not match from here on")
        if score and number(score) is None:
            raise fault(gold, mark.number, f"the score {score[:40]!r} is not a number")
        if score or not scored:
            yield row._replace(values={**row.values, "score": score})
