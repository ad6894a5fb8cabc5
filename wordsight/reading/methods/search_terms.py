"""The forms in which words are indexed and searched for: without case, accents or punctuation."""

import unicodedata
from collections.abc import Iterator

import regex

from wordsight.rerank.methods.text import unaccented

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_RUN = regex.compile(f"([{_UNSPACED}]+)")
_PARTS = regex.compile(r"(?:[\p{L}\p{M}\p{N}]|(?<=\d)\.(?=\d))+")
_DECIMAL_COMMA = regex.compile(r"(?<=\d),(?=\d)")
_LETTERS_OR_DIGITS = regex.compile(r"[\p{L}\p{M}]{2,}|\d[\d.]*")
_AMOUNT = regex.compile(r"([1-9]\d{0,2}(?:\.\d{3})+|\d+)(\.\d\d?)?")
"""Its whole part and its fraction, once commas are points."""
_WITHOUT_DECOMPOSITION = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"})
_LONGEST_TERM = 100


def _tokens(text: str) -> Iterator[tuple[list[str], bool]]:
    """For each word, its parts between punctuation, and whether its script is written without spaces."""
    folded = unaccented(unicodedata.normalize("NFKC", text.replace("™", " ")).casefold())
    for at, run in enumerate(_UNSPACED_RUN.split(folded.translate(_WITHOUT_DECOMPOSITION))):
        for word in _DECIMAL_COMMA.sub(".", run).split():
            if parts := [word] if at % 2 else _PARTS.findall(word):
                yield parts, bool(at % 2)


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(max(len(run) - 1, 1))]


def query_terms(text: str) -> list[str]:
    """What an image must hold: each word without its punctuation, or each pair of characters of an unspaced script."""
    found = (_pairs(parts[0]) if unspaced else ["".join(parts)] for parts, unspaced in _tokens(text))
    return list(dict.fromkeys(term[:_LONGEST_TERM] for terms in found for term in terms))


def index_terms(text: str) -> set[str]:
    """Also a word's parts, so that `Joe's` is found by `joe`, and `Room204` by `204`."""
    terms = set(query_terms(text))
    for parts, unspaced in _tokens(text):
        terms.update(parts[0] if unspaced else (*parts, *_LETTERS_OR_DIGITS.findall(" ".join(parts))))
    terms.update([form for term in terms for form in _plainer_amounts(term)])
    return {term[:_LONGEST_TERM] for term in terms}


def _plainer_amounts(term: str) -> list[str]:
    """Without the marks between thousands, and without a fraction of zero: `1,250.00` is found by `1250`."""
    if not (amount := _AMOUNT.fullmatch(term)):
        return []
    whole, fraction = amount[1], amount[2] or ""
    endings = [fraction] if fraction.strip(".0") else [fraction, ""]
    return [digits + ending for digits in (whole, whole.replace(".", "")) for ending in endings]
