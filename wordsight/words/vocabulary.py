"""The words that a `ground` job is asked for."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from wordsight.errors import BadInput
from wordsight.formats.layouts import number
from wordsight.formats.pairs import Pair, read_pairs
from wordsight.formats.text import read_lines
from wordsight.formats.words import read_words
from wordsight.words.groundings import Key
from wordsight.words.methods.language import guess_language
from wordsight.words.methods.splitting import content_words, split
from wordsight.words.schemas import MAX_WORD_CHARS

_SAMPLE = 200


def vocabulary(path: Path | None, words: Sequence[str], langs: Sequence[str]) -> Iterator[Key]:
    """Each word once, in the order met."""
    if path and (sample := _first_pairs(path)):
        keys = _of_pairs(path, sample, langs)
    elif len(set(langs)) > 1:
        raise BadInput("langs: two languages go with a file of pairs, but this is a list of words")
    else:
        keys = ((word.strip().lower(), langs[0] if langs else "en") for word in (read_words(path) if path else words))
    seen = set()
    for key in keys:
        if len(key[0]) > MAX_WORD_CHARS:
            raise BadInput(f"{key[0][:40]!r}... is too long for a word: the limit is {MAX_WORD_CHARS} characters")
        if key not in seen:
            seen.add(key)
            yield key
    if not seen:
        raise BadInput(f"{path and path.name}: there are no words in it")


def _first_pairs(path: Path) -> list[Pair]:
    """Empty for a list of words. That may have counts beside its words, and spaces within its terms."""
    lines = [line.text for line in islice(read_lines(path), _SAMPLE) if line.text.strip()]
    if 2 * sum(any(mark in line for mark in "\t,;{") for line in lines) <= len(lines):
        return []
    try:
        pairs = list(islice(read_pairs(path), _SAMPLE))
    except BadInput:
        if any(mark in word for word in islice(read_words(path), _SAMPLE) for mark in ",;{"):
            raise
        return []
    counted = all(number(pair.first) is not None or number(pair.second) is not None for pair in pairs)
    return [] if counted else pairs


def _of_pairs(path: Path, sample: list[Pair], langs: Sequence[str]) -> Iterator[Key]:
    """Given one language, only the side that is in it, or both if neither seems to be."""
    columns = ([pair.first for pair in sample], [pair.second for pair in sample])
    sides = dict(enumerate(langs))
    if len(langs) < 2:
        guessed = {side: guess_language(split(" ".join(texts)), {}) for side, texts in enumerate(columns)}
        sides = {side: lang for side, lang in guessed.items() if lang in langs or not langs} or {
            0: langs[0],
            1: langs[0],
        }
    for first, second, *_ in read_pairs(path):
        for side, lang in sides.items():
            words = content_words(split(second if side else first), lang)
            yield from ((word, lang) for word in words if any(map(str.isalpha, word)) and len(word) <= MAX_WORD_CHARS)
