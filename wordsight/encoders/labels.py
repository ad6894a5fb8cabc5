"""Readable labels with probabilities."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from wordsight.encoders.arrays import Array

_KEPT = 5


class Label(TypedDict):
    label: str
    score: float


def likeliest(logits: Array, names: Sequence[str]) -> list[Label]:
    """The top of a softmax, best first."""
    weights = np.exp(logits - logits.max())
    scores = weights / weights.sum()
    best = np.argsort(-scores, kind="stable")[:_KEPT]
    return [{"label": names[index], "score": round(float(scores[index]), 6)} for index in best]


def labels_type(arrow: Any) -> Any:
    """Their type in Parquet."""
    return arrow.list_(arrow.struct([("label", arrow.string()), ("score", arrow.float64())]))
