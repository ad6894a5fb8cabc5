"""Turn what recognisers give (CTC matrices, alternatives per character) into k-best words."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
    least = _NEGLIGIBLE * probabilities[order[0]]
    return [(choices[index], float(probabilities[index])) for index in order if probabilities[index] > least]


def ctc_lattice(probabilities: NDArray[np.floating], alphabet: Sequence[str]) -> Lattice:
    """probabilities: [time, class]. The blank's entry in the alphabet is the empty string."""
    return Lattice([likeliest(alphabet, row) for row in probabilities], ctc=True)


def beam_search(lattice: Lattice, width: int = WIDTH, allowed: Callable[[str], bool] | None = None) -> dict[str, float]:
    """The likeliest texts, best first, each with the log of the summed probability of its paths.

    With `allowed`, only prefixes that it accepts are followed.
    """
    # For each prefix: its probability by the class of the last step, which is "" after a blank.
    beam: dict[str, dict[str, float]] = {"": {"": 1.0}}
    log_scale = 0.0
    for step in lattice.steps:
        grown: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        for prefix, endings in beam.items():
            total = sum(endings.values())
            for choice, probability in step:
                repeated = endings.get(choice, 0.0) if choice and lattice.ctc else 0.0
                if repeated:
                    grown[prefix][choice] += repeated * probability
                if total > repeated and (allowed is None or not choice or allowed(prefix + choice)):
                    grown[prefix + choice][choice] += (total - repeated) * probability
        totals = {prefix: sum(endings.values()) for prefix, endings in grown.items()}
        kept = heapq.nlargest(width, totals, key=totals.__getitem__)
        if not kept:
            return {}
        # Rescaled at every step, so that a long line does not underflow.
        best = totals[kept[0]]
        log_scale += math.log(best)
        beam = {
            prefix: {choice: mass / best for choice, mass in grown[prefix].items()}
            for prefix in kept
            if totals[prefix] > best * 1e-30
        }
    return {text: math.log(sum(endings.values())) + log_scale for text, endings in beam.items()}


def best_path(lattice: Lattice) -> str:
    """The text of each step's first choice, which is what a recogniser prints."""
    path = [step[0][0] for step in lattice.steps]
    return "".join(choice for at, choice in enumerate(path) if not (lattice.ctc and at and choice == path[at - 1]))
