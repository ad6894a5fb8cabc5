"""Choosing among the guesses that lie on the same text."""

from collections.abc import Sequence
from typing import NamedTuple

from wordsight.reading.methods.guesses import Guess
from wordsight.rerank.methods.text import letters


class Winner(NamedTuple):
    guess: Guess
    score: float
    alternatives: dict[str, float]


def first_readings(guesses: Sequence[Guess]) -> list[Winner]:
    """With one view there is no vote. As in RapidOCR, lines of little confidence are left out."""
    others: dict[object, dict[str, float]] = {}
    for guess in guesses:
        if guess.rank and letters(guess.text):
            others.setdefault(guess.sighting, {})[guess.text] = guess.probability
    return [
        Winner(guess, guess.probability, others.get(guess.sighting, {}))
        for guess in guesses
        if guess.rank == 0 and guess.sighting.line.confidence >= 0.5
    ]
