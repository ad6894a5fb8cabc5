"""Numbers as tables spell them, with a decimal point or a decimal comma."""

import re

GROUP_MARKS = {".": ",", ",": "."}
"""What sets thousands apart beside each decimal mark."""
# No leading zeros or plus signs, and no more digits than the type holds: `007` and a phone number are text.
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NUMBERS = {
    mark: re.compile(
        rf"-?(0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}([{group}][0-9]{{3}}){{1,4}})([{mark}][0-9]+([eE][-+]?[0-9]{{1,2}})?)?"
    )
    for mark, group in GROUP_MARKS.items()
}


def decimal_marks(text: str) -> list[str]:
    """Those with which the text is a number: both for `899` and `1.250`, and only the comma for `12,50`."""
    return [mark for mark, spelling in _NUMBERS.items() if spelling.fullmatch(text)]


def shown_mark(text: str) -> str | None:
    """The decimal mark that the text has beyond doubt."""
    marks = decimal_marks(text)
    return marks[0] if len(marks) == 1 and marks[0] in text else None


def read_number(text: str, mark: str) -> float:
    return float(text.replace(GROUP_MARKS[mark], "").replace(mark, "."))
