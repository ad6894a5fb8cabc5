"""What a language says about a reading: how common it is, and how much it looks like a word."""

import math
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from wordsight.rerank.spelling import SpellingModel
from wordsight.rerank.text import runs, unaccented

FEATURES = ("zipf", "common", "long_common", "compound", "foreign", "likeness", "letters")
FEATURES += ("number", "digits", "code", "switches", "pieces", "blank")

LISTED_ZIPF = 4.5
"""The frequency that a word of the user's lexicon is taken to have, if the language's is lower."""
_UNKNOWN_PROBABILITY = 1e-9
_SPELLING_WORDS = 100_000
_LONG = 8
_ON_SIGNS_EVERYWHERE = ("en", "es", "fr", "de", "it", "pt")


def _zipfs(path: str) -> dict[str, float]:
    """Log10 of each word's occurrences in a billion, commonest first."""
    import wordfreq

    zipfs: dict[str, float] = {}
    for centibels, words in enumerate(wordfreq.read_cBpack(path)):
        zipfs |= dict.fromkeys(words, 9 - centibels / 100)
    return zipfs


@cache
def _foreign_zipfs() -> dict[str, float]:
    import wordfreq

    paths = wordfreq.available_languages("small")
    found: dict[str, float] = {}
    for lang in _ON_SIGNS_EVERYWHERE:
        found |= {word: zipf for word, zipf in _zipfs(paths[lang]).items() if zipf > found.get(word, 0)}
    return found


class Language:
    def __init__(self, zipfs: dict[str, float]) -> None:
        self._zipfs = zipfs

    def zipf(self, word: str) -> float:
        """Of a folded word; 0 if unknown. An accent never counts against it: `café` is as common as `cafe`."""
        return max(self._zipfs.get(word, 0.0), self._zipfs.get(unaccented(word), 0.0))

    def log_probability(self, text: str) -> float:
        """The unigram model, smoothed so that an unknown word is ten times rarer than the rarest known."""
        return sum(math.log(self._probability(run) + _UNKNOWN_PROBABILITY) for run in runs(text) or ("",))

    def _probability(self, run: str) -> float:
        # wordfreq counts all numbers of one length together, as zeros.
        shape, alike = ("0" * len(run), len(run)) if len(run) > 1 and run.isdecimal() else (run, 0)
        return 10 ** (zipf - 9 - alike) if (zipf := self.zipf(shape)) else 0.0

    @cached_property
    def _spelling(self) -> SpellingModel:
        words = [unaccented(word) for word in islice(self._zipfs, _SPELLING_WORDS) if word.isalpha()]
        return SpellingModel(words or ["a"])

    def describe(self, tokens: Iterable[tuple[str, bool]]) -> dict[tuple[str, bool], NDArray[np.float64]]:
        """`FEATURES` of each (text without spaces, whether the lexicon holds it). Case and punctuation play no part."""
        parts = {token: runs(token[0]) for token in tokens}
        words = list({run for own in parts.values() for run in own if not run.isdecimal()})
        likeness = dict(zip(words, self._spelling.word_likeness([unaccented(word) for word in words]), strict=True))
        described = {token: self._describe(own, token[1], likeness) for token, own in parts.items()}
        return {token: np.array([found.get(name, 0.0) for name in FEATURES]) for token, found in described.items()}

    def _describe(self, parts: tuple[str, ...], listed: bool, likeness: dict[str, float]) -> dict[str, float]:
        words = [run for run in parts if not run.isdecimal()]
        letters = sum(map(len, words))
        digits = sum(map(len, parts)) - letters
        if listed:
            return _frequency(max([LISTED_ZIPF, *map(self.zipf, words[:1])]), letters + digits) | {
                "letters": letters + digits,
                "likeness": max(sum(likeness[word] for word in words), 0.0),
            }
        if not words:
            return {"number": bool(digits), "digits": digits, "blank": not digits}
        if digits:
            switches = sum(a.isdecimal() != b.isdecimal() for a, b in zip(parts, parts[1:], strict=False))
            return {"code": 1, "letters": letters, "digits": digits, "switches": min(switches, 3)}
        zipf = min(map(self.zipf, words))
        return _frequency(zipf, letters) | {
            "letters": letters,
            "pieces": len(words) - 1,
            "likeness": sum(likeness[word] for word in words),
            "foreign": max(_foreign_zipfs().get(words[0], 0.0) - max(zipf, 2), 0) if len(words) == 1 else 0,
            "compound": max(self._compound(words[0]) - max(zipf, 2.5), 0) if len(words) == 1 else 0,
        }

    def _compound(self, word: str) -> float:
        """The rarer half's frequency, at the best cut into two words."""
        cuts = range(4, min(len(word), 40) - 3)
        return max((min(self.zipf(word[:cut]), self.zipf(word[cut:])) for cut in cuts), default=0.0)


def _frequency(zipf: float, length: int) -> dict[str, float]:
    """Most short strings are some word, so frequency says more the longer the word is."""
    return {"zipf": zipf, "common": max(zipf - 2, 0), "long_common": zipf * min(length, _LONG) / _LONG}


@lru_cache(maxsize=256)
def _word_list(lang: str) -> str | None:
    import langcodes
    import wordfreq

    paths: dict[str, str] = wordfreq.available_languages()
    return paths.get(lang) or paths.get(langcodes.closest_match(lang, list(paths), max_distance=25)[0])


@lru_cache(maxsize=8)
def _loaded(path: str | None) -> Language:
    return Language(_zipfs(path) if path else {})


def language(lang: str) -> Language:
    """A language that wordfreq lacks knows no words."""
    return _loaded(_word_list(lang))
