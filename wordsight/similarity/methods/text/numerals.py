"""The values that a number in digits may have."""

import re
import unicodedata
from decimal import Decimal

from wordsight.similarity.methods.text import cldr

_GROUPED = r"\d{1,3}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?|\d{1,3}(?:\.\d{3})+(?:,\d+)?|\d{1,3}(?:[ '٬]\d{3})+(?:[.,٫]\d+)?"
NUMERAL = (
    r"(?:\d+ ?)?[¼-¾⅐-⅞]|(?<![\d/])(?:\d+ )?[1-7]/[2-8](?![\d/])|(?<![\d:])\d\d?:\d\d(?![\d:])"
    rf"|(?<!\d[.,]?)(?:{_GROUPED}|\d+[.,٫]\d+|(?<![\w.])\.\d+)(?![.,]?\d)|\d+"
)
"""A fraction, a time of day, or a number with its marks. Dates and versions such as 1.2.3 are several numbers."""

_FRACTION = re.compile(r"(\d*?) ?(?:(\d)/(\d)|([^\d.,:]))")
_MARKS = str.maketrans("٫:", "..", " '٬")


def numeral_values(numeral: str, lang: str) -> list[Decimal]:
    """Two for 1.500, which may be one and a half or fifteen hundred. A time of day reads as hours.minutes."""
    if numeral.isdecimal():
        return [Decimal(numeral)]
    if fraction := _FRACTION.fullmatch(numeral):
        whole, above, below, sign = fraction.groups()
        return [Decimal(whole or 0) + Decimal(str(unicodedata.numeric(sign) if sign else int(above) / int(below)))]
    plain = numeral.translate(_MARKS)
    *groups, last = re.split("[.,]", plain)
    marks = re.findall("[.,]", plain)
    as_whole, as_decimal = Decimal("".join(groups) + last), Decimal(f"{''.join(groups)}.{last}")
    if not marks or (len(marks) > 1 and marks[-1] == marks[0]):
        return [as_whole]
    if len(marks) > 1 or plain != numeral or len(last) != 3 or len(groups[0]) > 3 or not Decimal(groups[0] or 0):
        return [as_decimal]
    # Nobody writes one as 1,000, and English never has a decimal comma.
    if marks[0] != cldr.decimal_mark(lang) and (lang == "en" or not int(last)):
        return [as_whole]
    return [as_whole, as_decimal]
