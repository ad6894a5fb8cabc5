"""From text to words: splitting, and stop words."""

from collections.abc import Sequence
from functools import cache

import regex

from wordsight.words.methods.language import commonest_words

# Chinese and Japanese have no spaces, so each ideograph, and each run of one kana script, counts as a word.
_WORD = regex.compile(
    r"\p{Han}|\p{Hiragana}+|[\p{Katakana}ー]+|\d+(?:[.,]\d+)+|(?:(?![\p{Han}\p{Hiragana}\p{Katakana}])[\p{L}\p{M}\p{N}])+"
)
_STOP_RANK = 120


def spans(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends. Text without letters or digits is one word."""
    return [match.span() for match in _WORD.finditer(text)] or [(0, len(text))]


def split(text: str) -> list[str]:
    return [text[start:end].strip().lower() for start, end in spans(text)]


def content_words(words: Sequence[str], lang: str) -> list[str]:
    """Without stop words, unless there is nothing else."""
    stop = stop_words(lang)
    return [word for word in words if word.casefold() not in stop] or list(words)


@cache
def stop_words(lang: str) -> frozenset[str]:
    """The published lists hold content words too ("man", "fire", "casa"), so only their commonest are taken."""
    import stopwordsiso

    listed = {word.casefold() for word in stopwordsiso.stopwords(lang)}
    common = commonest_words(lang, _STOP_RANK)
    return frozenset(part for word in (listed & common.keys() or listed) if not word.isdigit() for part in split(word))
