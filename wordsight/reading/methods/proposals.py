"""Proposals: the guesses of all views, merged where they give the same letters to the same place."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from wordsight.reading.methods.geometry import middle, overlaps
from wordsight.reading.methods.guesses import Guess
from wordsight.reading.methods.lines import Line

_SAME_PLACE, _CONFLICTING = 0.5, 0.35
"""The overlap, as a share of the smaller shape, at which equal words are one and different words exclude each other."""


@dataclass(eq=False)
class Proposal:
    guesses: list[Guess]
    """At most one from each view."""
    rivals: list["Proposal"] = field(default_factory=list)
    """Those that cannot be right if this one is."""
    views: list[Line] = field(default_factory=list)
    """Every view of its place, whatever was read there."""

    @cached_property
    def best(self) -> Guess:
        """The first guess of the spelling, with case, accents and punctuation, that the views favour."""
        weights: defaultdict[str, float] = defaultdict(float)
        for guess in self.guesses:
            weights[guess.text] += guess.weight
        return max(self.guesses, key=lambda guess: weights[guess.text])


def proposals_of(guesses: Sequence[Guess], lines: Sequence[Line]) -> list[Proposal]:
    # Crops of neighbouring lines overlap, but their middles do not.
    shapes = [middle(guess.corners) for guess in guesses]
    proposals: dict[int, Proposal] = {}
    for at, (guess, shares) in enumerate(zip(guesses, overlaps(shapes, shapes), strict=True)):
        for other in sorted(shares.keys() & proposals.keys(), key=lambda other: -shares[other]):
            merged = proposals[other].guesses
            if shares[other] >= _SAME_PLACE and merged[0].letters == guess.letters:
                if all(own.sighting.line is not guess.sighting.line for own in merged):
                    merged.append(guess)
                break
        else:
            proposals[at] = Proposal([guess])

    found = list(proposals.values())
    shapes = [middle(proposal.best.corners) for proposal in found]
    views = overlaps(shapes, [line.corners for line in lines])
    for proposal, others, covering in zip(found, overlaps(shapes, shapes), views, strict=True):
        proposal.rivals = [
            found[at] for at, share in others.items() if share >= _CONFLICTING and found[at] is not proposal
        ]
        own = [guess.sighting.line for guess in proposal.guesses]
        proposal.views = list(dict.fromkeys([*own, *(lines[at] for at, share in covering.items() if share >= 0.7)]))
    return found
