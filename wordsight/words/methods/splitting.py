"""From text to words: splitting, stop words, and a guess at the language."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache

import regex

# Chinese and Japanese have no spaces, so each ideograph, and each run of one kana script, counts as a word.
_WORD = regex.compile(
    r"\p{Han}|\p{Hiragana}+|[\p{Katakana}ー]+|\d+(?:[.,]\d+)+|(?:(?![\p{Han}\p{Hiragana}\p{Katakana}])[\p{L}\p{M}\p{N}])+"
)
_WORDFREQ_CODES = {"hr": "sh", "no": "nb", "tl": "fil"}
_STOP_RANK = 120
_GUESS_RANK = 3000


def spans(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends. Text without letters or digits is one word."""
    return [match.span() for match in _WORD.finditer(text)] or [(0, len(text))]


def split(text: str) -> list[str]:
    return [text[start:end].strip().lower() for start, end in spans(text)]


def content_words(words: Sequence[str], lang: str) -> list[str]:
    """Without stop words, unless there is nothing else."""
    stop = _stop_words(lang)
    return [word for word in words if word.casefold() not in stop] or list(words)


def guess_language(words: Sequence[str], grounded_in: Mapping[str, Collection[str]]) -> str:
    """The language in which the words are most common, or have been grounded. English when none is known."""
    votes = Counter({"en": 1})
    for word in words:
        votes.update(_votes().get(word.casefold(), {}))
        votes.update(dict.fromkeys(sorted(grounded_in.get(word, ())), 200))
    return votes.most_common(1)[0][0]


@cache
def _stop_words(lang: str) -> frozenset[str]:
    """The published lists hold content words too ("man", "fire", "casa"), so only their commonest are taken."""
    import stopwordsiso

    listed = {word.casefold() for word in stopwordsiso.stopwords(lang)}
    common = _commonest(lang, _STOP_RANK)
    return frozenset(part for word in (listed & common.keys() or listed) if not word.isdigit() for part in split(word))


@cache
def _votes() -> dict[str, dict[str, int]]:
    import stopwordsiso

    votes: dict[str, dict[str, int]] = {}
    for lang in sorted(stopwordsiso.langs()):
        for word, rarity in _commonest(lang, _GUESS_RANK).items():
            votes.setdefault(word, {})[lang] = 600 - rarity
    return votes


def _commonest(lang: str, count: int) -> dict[str, int]:
    """Words and their rarity in centibels. Read directly, since wordfreq's functions keep each whole list for good."""
    import wordfreq

    path = wordfreq.available_languages("small").get(_WORDFREQ_CODES.get(lang, lang))
    bands = wordfreq.read_cBpack(path) if path else []
    return dict([(word, rarity) for rarity, band in enumerate(bands) for word in band][:count])
