"""How readings and labels are compared."""

import unicodedata
from functools import lru_cache

import regex

_RUNS = regex.compile(r"\d+|[\p{L}\p{M}]+(?:'[\p{L}\p{M}]+)?")
_ACCENTS = regex.compile("[\u0300-\u036f]")


def fold(text: str) -> str:
    """The form in which two texts count as the same word: no case, composed accents, no outer space."""
    return unicodedata.normalize("NFC", text.casefold().strip())


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


@lru_cache(maxsize=8192)
def runs(text: str) -> tuple[str, ...]:
    """The runs of letters and of digits, folded: `Joe's 24h!` is `joe's`, `24`, `h`."""
    return tuple(_RUNS.findall(fold(text).replace("’", "'")))


def key(text: str) -> str:
    """A reading without its case and punctuation, so that `STOP!` and `stop` share what is known of them."""
    return " ".join(runs(text))


@lru_cache(maxsize=8192)
def letters(text: str) -> str:
    """Folded letters, digits and spaces. Among readings that differ in nothing else, the recogniser alone chooses."""
    return " ".join(filter(None, ("".join(runs(part)).replace("'", "") for part in text.split())))
