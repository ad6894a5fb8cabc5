"""Each language's words for numbers, units and "and", from the Unicode CLDR."""

from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

import regex

_CLDR_CODES = {"tl": "fil"}
_SCALES = tuple(10**power for power in (2, 3, 4, 5, 6, 7, 8, 9, 12))
_SPELLED_OUT = (*range(101), *range(200, 1000, 100), *range(1000, 10_000, 1000))
_SEPARATORS = regex.compile(r"[\s-]+")

_SIZES = {
    "length": "millimeter .001, centimeter .01, meter 1, kilometer 1000, inch .0254, foot .3048, mile 1609.344",
    "mass": "microgram 1e-6, milligram .001, gram 1, kilogram 1000, tonne 1e6, ounce 28.3495, pound 453.592",
    "volume": "milliliter .001, centiliter .01, deciliter .1, liter 1, gallon 3.78541",
    "duration": "millisecond .001, second 1, minute 60, hour 3600, day 86400, week 604800, month 2628e3, year 31536e3",
    "digital": "kilobyte 1, megabyte 1e3, gigabyte 1e6, terabyte 1e9",
    "power": "watt 1, kilowatt 1e3, megawatt 1e6",
    "frequency": "hertz 1, kilohertz 1e3, megahertz 1e6, gigahertz 1e9",
    "speed": "kilometer-per-hour 1, mile-per-hour 1.609344",
    "temperature": "celsius 9 0, fahrenheit 5 -32",
    "concentr": "percent 1",
}
"""By dimension: each unit's CLDR name, its size, and what is added to a value first."""
_ENGLISH_SPELLINGS = {"meter": "metre", "liter": "litre", "percent": "per cent", "lb": "lbs", "μg": "mcg"}


class Unit(NamedTuple):
    dimension: str
    size: Decimal
    offset: Decimal = Decimal(0)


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
    if lang == "zh":
        cardinals |= {f"一{word}": number for word, number in cardinals.items() if 10 <= number < 20}
    ordinals = {"".join(words): day for day in range(1, 32) for words in spellings(day, FormatPurpose.ORDINAL)}
    minus = next((words[0] for words in spellings(-2) if len(words) == 2), "")
    beginnings = frozenset(key[: at + 1] for key in cardinals | ordinals for at in range(len(key)))
    return NumberWords(cardinals, ordinals, beginnings, minus)


@cache
def units(lang: str) -> dict[str, Unit]:
    """By name or symbol, in lower case and without spaces."""
    found = {}
    for dimension, listed in _SIZES.items():
        for name, *numbers in map(str.split, listed.split(", ")):
            patterns = _locale(lang)._data["unit_patterns"].get(f"{dimension}-{name}", {})
            for length in ("short", "long"):
                for plural, pattern in patterns.get(length, {}).items():
                    if plural != "per" and pattern.startswith("{0}"):
                        found[pattern[3:].casefold().rstrip(".")] = Unit(dimension, *map(Decimal, numbers))
    if lang == "en":
        del found[" in"]
        found |= {key.replace(*pair): unit for key, unit in found.items() for pair in _ENGLISH_SPELLINGS.items()}
    return {"".join(key.split()): unit for key, unit in found.items()}


@cache
def decimal_mark(lang: str) -> str:
    return str(_locale(lang).number_symbols["latn"]["decimal"])


@cache
def conjunctions(lang: str) -> frozenset[str]:
    """The words for "and" and "or"."""
    patterns = _locale(lang).list_patterns
    return frozenset(
        word for kind in ("standard", "or") for word in regex.findall(r"[\p{L}\p{M}]+", patterns[kind]["2"])
    )


def _locale(lang: str) -> Any:
    from babel import Locale

    return Locale.parse(_CLDR_CODES.get(lang, lang))
