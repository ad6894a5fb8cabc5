"""Turn what recognisers give (CTC matrices, alternatives per character) into k-best words."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

WIDTH = 24
_CLASSES_PER_STEP = 10
_NEGLIGIBLE = 1e-5

Choices = list[tuple[str, float]]
"""What may be written at one step, each with its probability. The empty string writes nothing."""


@dataclass(frozen=True)
class Lattice:
    """A word as a row of independent choices."""

    steps: list[Choices]
    ctc: bool
    """Whether a class repeated on consecutive steps is written once."""


def likeliest(choices: Sequence[str], probabilities: NDArray[np.floating]) -> Choices:
    """The few choices of one step that are worth following, best first."""
    order = np.argsort(-probabilities, kind="stable")[:_CLASSES_PER_STEP]
    leading = probabilities[order].tolist()
    least = _NEGLIGIBLE * leading[0]
    return [(choices[index], own) for index, own in zip(order.tolist(), leading, strict=True) if own > least]


def ctc_lattice(probabilities: NDArray[np.floating], alphabet: Sequence[str]) -> Lattice:
    """probabilities: [time, class]. The blank's entry in the alphabet is the empty string."""
    return Lattice([likeliest(alphabet, row) for row in probabilities], ctc=True)


def beam_search(lattice: Lattice, width: int = WIDTH, allowed: Callable[[str], bool] | None = None) -> dict[str, float]:
    """The likeliest texts, best first, each with the log of the summed probability of its paths.

    With `allowed`, only prefixes that it accepts are followed.
    """
    # Each prefix with the class of the last step, which is "" after a blank, and their probability.
    beam: dict[tuple[str, str], float] = {("", ""): 1.0}
    log_scale, kept = 0.0, {"": 1.0}
    for step in lattice.steps:
        paths = [
            (prefix if lattice.ctc and choice == last else prefix + choice, choice, mass * probability)
            for (prefix, last), mass in beam.items()
            for choice, probability in step
        ]
        totals: dict[str, float] = {}
        for prefix, _, mass in paths:
            totals[prefix] = totals.get(prefix, 0.0) + mass
        order = sorted(totals, key=totals.__getitem__, reverse=True)
        followed = (prefix for prefix in order if prefix in kept or allowed(prefix)) if allowed else order
        if not (leading := list(islice(followed, width))):
            return {}
        # Rescaled at every step, so that a long line does not underflow.
        best = totals[leading[0]]
        log_scale += math.log(best)
        kept = {prefix: share for prefix in leading if (share := totals[prefix] / best) > 1e-30}
        beam = {}
        for prefix, choice, mass in paths:
            if prefix in kept:
                beam[prefix, choice] = beam.get((prefix, choice), 0.0) + mass / best
    return {text: math.log(share) + log_scale for text, share in kept.items()}


def best_path(lattice: Lattice) -> str:
    """The text of each step's first choice, which is what a recogniser prints."""
    path = [step[0][0] for step in lattice.steps]
    return "".join(choice for at, choice in enumerate(path) if not (lattice.ctc and at and choice == path[at - 1]))
