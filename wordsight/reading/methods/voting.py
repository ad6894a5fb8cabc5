"""Choosing among the guesses that lie on the same text."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wordsight.reading.methods.guesses import Guess, Sighting, letters_of
from wordsight.reading.methods.proposals import Proposal
from wordsight.rerank.methods.listwise import Array

_CLOSE = 0.1
"""The least score of a second reading that is reported."""
_MOST_ALTERNATIVES = 3
_LEAST_LINE_CONFIDENCE = 0.5
_WORTH_A_SCENE = 0.2
"""The least score of a second reading for the scene to be asked."""
_FEWEST_LATIN_LETTERS = 4
"""Most shorter strings are some word or abbreviation, whatever the scene."""


class Winner(NamedTuple):
    guess: Guess
    score: float
    alternatives: dict[str, float]
    sightings: list[Sighting]
    """Those that suggested it."""


def probabilities(evidence: Sequence[Mapping[str, float]], coefficients: Mapping[str, float]) -> Array:
    """A logistic model of being right. The coefficient `bias` has no feature."""
    logits = [coefficients["bias"] + sum(coefficients[name] * value for name, value in own.items()) for own in evidence]
    return np.asarray((1 + np.tanh(np.array(logits) / 2)) / 2)


def vote(proposals: Sequence[Proposal], scores: Array) -> list[Winner]:
    """From the best down, each proposal wins unless a rival already has."""
    ranked = dict(sorted(zip(proposals, scores.tolist(), strict=True), key=lambda pair: -pair[1]))
    winners: dict[Proposal, Winner] = {}
    for proposal, score in ranked.items():
        if not any(rival in winners for rival in proposal.rivals):
            close = sorted((own for own in proposal.rivals if ranked[own] >= _CLOSE), key=lambda own: -ranked[own])
            others = {own.best.text: ranked[own] for own in close if own.best.letters != proposal.best.letters}
            alternatives = dict(list(others.items())[:_MOST_ALTERNATIVES])
            winners[proposal] = Winner(proposal.best, score, alternatives, [own.sighting for own in proposal.guesses])
    return list(winners.values())


def is_worth_a_scene(winner: Winner) -> bool:
    """Whether a close rival is another word. A scene cannot tell where a word ends, as in `Bread` and `Brea`."""

    def is_another_word(text: str) -> bool:
        shorter, longer = sorted((winner.guess.letters, letters_of(text)), key=len)
        return shorter not in longer and (len(shorter) >= _FEWEST_LATIN_LETTERS or not shorter.isascii())

    least = max(winner.score / 2, _WORTH_A_SCENE)
    return any(score >= least and is_another_word(text) for text, score in winner.alternatives.items())


def first_readings(guesses: Sequence[Guess]) -> list[Winner]:
    """Without a vote, as in RapidOCR: all but the lines that the recogniser has little confidence in."""
    others: defaultdict[Sighting, dict[str, float]] = defaultdict(dict)
    for guess in guesses:
        if guess.rank and guess.probability >= _CLOSE:
            others[guess.sighting][guess.text] = guess.probability
    return [
        Winner(guess, guess.probability, others[guess.sighting], [guess.sighting])
        for guess in guesses
        if guess.rank == 0 and guess.sighting.line.confidence >= _LEAST_LINE_CONFIDENCE
    ]
