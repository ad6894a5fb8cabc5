"""Brings a pair of texts into the form that is encoded, and measures the signals that need no encoder."""

from collections.abc import Sequence
from typing import NamedTuple

from wordsight.similarity.methods.text import casing, cldr, negation, numbers, wording
from wordsight.similarity.methods.text.casing import Tokenize
from wordsight.similarity.methods.text.cleaning import clean
from wordsight.similarity.methods.text.languages import language_difference, languages_of
from wordsight.similarity.methods.text.quantities import Quantity, quantities
from wordsight.similarity.schemas import Pair
from wordsight.words.methods.splitting import split

LANGUAGES = "languages"
"""Not a distance: how surely the two texts are in different languages."""


class PreparedPair(NamedTuple):
    first: str
    second: str
    distances: dict[str, float]
    equal_numbers: Sequence[tuple[Quantity, Quantity]] = ()


class _Text:
    """What is worked out once for a text, however many pairs it is in."""

    def __init__(self, text: str) -> None:
        self.text, self.words = text, split(text)
        self.languages = languages_of(self.words)
        self.quantities = quantities(text, self.languages.likely)
        self.negations = negation.negations(text, self.languages)


def prepare_texts(texts: Sequence[str], tokenize: Tokenize) -> list[str]:
    """Without markup, and in their likeliest case."""
    cleaned = [clean(text) for text in texts]
    recaser = casing.Recaser(cleaned, tokenize)
    return [recaser.recase(text) for text in cleaned]


def prepare_pairs(pairs: Sequence[Pair], tokenize: Tokenize) -> list[PreparedPair]:
    """As `prepare_texts`. What both texts say is also written in one way: a word's case, a number's spelling."""
    cleaned = {text: clean(text) for text in dict.fromkeys(text for pair in pairs for text in pair)}
    recaser = casing.Recaser(cleaned.values(), tokenize)
    known: dict[str, _Text] = {}

    def analysed(text: str) -> _Text:
        return known.get(text) or known.setdefault(text, _Text(text))

    prepared = []
    for one, other in ((cleaned[first], cleaned[second]) for first, second in pairs):
        first, second = analysed(recaser.recase(one, other)), analysed(recaser.recase(other, one))
        apart = language_difference(first.languages, second.languages)
        same_language = apart < 0.5
        matched = numbers.match_numbers(first.quantities, second.quantities, same_language)
        respelled = numbers.spelled_alike((first.text, second.text), matched.equal, same_language)
        distances = {LANGUAGES: apart, "numbers": matched.different, "missing numbers": matched.missing}
        if respelled != (first.text, second.text):
            first, second = map(analysed, respelled)
            matched = numbers.match_numbers(first.quantities, second.quantities, same_language)
        if one.upper() == other.upper() or first.text.casefold() == second.text.casefold():
            second, distances = first, dict.fromkeys(distances, 0.0)
        conjunctions = cldr.conjunctions(first.languages.likely[0]) | cldr.conjunctions(second.languages.likely[0])
        distances |= {
            "spelling": wording.spelling_distance(first.text, second.text),
            "negation": negation.negation_distance(first.negations, second.negations, conjunctions, same_language),
            "roles": float(wording.roles_are_swapped(first.words, second.words, conjunctions)),
        }
        prepared.append(PreparedPair(first.text, second.text, distances, () if first is second else matched.equal))
    return prepared
