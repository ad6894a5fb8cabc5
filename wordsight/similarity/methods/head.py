"""A small network, learned from scored pairs, that adapts a frozen encoder's tokens.

For each token it gives a correction, a weight in the sentence, and how much a missing match matters. Untrained, it
changes nothing. `adapt` runs it with NumPy; `head_training` learns it.
"""

from collections.abc import Mapping

import numpy as np

from wordsight.encoders.arrays import Floats, unit
from wordsight.similarity.methods.signals import TextVectors

Head = Mapping[str, Floats]
"""`inner` [hidden, h], `bias` [h], `correction` [h, hidden], `gates` [h, 2] and `stretch` [hidden]."""


def adapt(head: Head, tokens: Floats) -> TextVectors:
    """`tokens` is [t, hidden] with t at least 1."""
    inner = np.maximum(tokens @ head["inner"] + head["bias"], 0)
    adapted = (tokens + inner @ head["correction"]) * head["stretch"]
    weights, importance = np.exp(inner @ head["gates"]).T
    weights = weights / weights.sum()
    mean = weights @ adapted
    return TextVectors(unit(mean), float(np.linalg.norm(mean)), unit(adapted), weights, importance)
