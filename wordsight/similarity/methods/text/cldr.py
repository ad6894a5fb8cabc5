"""Each language's words for numbers and "and", from the Unicode CLDR."""

from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import regex

_CLDR_CODES = {"tl": "fil"}
_SCALES = tuple(10**power for power in (2, 3, 4, 5, 6, 7, 8, 9, 12))
_SPELLED_OUT = (*range(101), *range(200, 1000, 100), *range(1000, 10_000, 1000))
_SEPARATORS = regex.compile(r"[\s-]+")


class NumberWords(NamedTuple):
    """Keys are in lower case, without spaces or hyphens."""

    cardinals: dict[str, int]
    ordinals: dict[str, int]
    beginnings: frozenset[str]
    """Every prefix of every key, to rule most words out at once."""
    minus: str


@cache
def number_words(lang: str) -> NumberWords:
    from unicode_rbnf import FormatPurpose, RbnfEngine
    from unicode_rbnf.engine import RbnfError

    if (code := _CLDR_CODES.get(lang, lang)) not in RbnfEngine.get_supported_languages():
        return NumberWords({}, {}, frozenset(), "")
    engine = RbnfEngine.for_language(code)

    def spellings(number: int, purpose: FormatPurpose = FormatPurpose.CARDINAL) -> list[list[str]]:
        with suppress(RbnfError, ValueError):
            by_rules = engine.format_number(number, purpose).text_by_ruleset
            return [_SEPARATORS.split(text.casefold()) for rules, text in by_rules.items() if "days" not in rules]
        return []

    cardinals = {"".join(words): number for number in reversed(_SPELLED_OUT) for words in spellings(number)}
    for scale in _SCALES:
        for times in (1, 2, 5):
            for *before, last in spellings(times * scale):
                # What follows the multiplier is the scale's own word: "million" in "two million".
                cut = 0 if before else next((at for at in range(len(last)) if cardinals.get(last[:at]) == times), 0)
                if not before or cardinals.get("".join(before)) == times:
                    cardinals.setdefault(last[cut:], scale if before or cut else times * scale)
    # Some words change beside a hundred: "cien" to "ciento" in 102, and 十六 to 一十六 in 116.
    for first, *rest in spellings(102):
        cardinals |= {first: 100} if rest and first not in cardinals else {}
    if lang == "en":
        cardinals |= {"once": 1, "twice": 2}
    if lang == "zh":
        cardinals |= {f"一{word}": number for word, number in cardinals.items() if 10 <= number < 20}
    ordinals = {"".join(words): day for day in range(1, 32) for words in spellings(day, FormatPurpose.ORDINAL)}
    minus = next((words[0] for words in spellings(-2) if len(words) == 2), "")
    beginnings = frozenset(key[: at + 1] for key in cardinals | ordinals for at in range(len(key)))
    return NumberWords(cardinals, ordinals, beginnings, minus)


@cache
def decimal_mark(lang: str) -> str:
    return str(locale(lang).number_symbols["latn"]["decimal"])


@cache
def conjunctions(lang: str) -> frozenset[str]:
    """The words for "and" and "or"."""
    patterns = locale(lang).list_patterns
    return frozenset(
        word for kind in ("standard", "or") for word in regex.findall(r"[\p{L}\p{M}]+", patterns[kind]["2"])
    )


def locale(lang: str) -> Any:
    from babel import Locale

    return Locale.parse(_CLDR_CODES.get(lang, lang))
