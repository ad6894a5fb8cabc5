"""What every scorer takes and gives."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from wordsight.encoders.arrays import Floats
from wordsight.rerank.methods.context import Case, ImageContext
from wordsight.rerank.methods.listwise import Array, log_softmax
from wordsight.rerank.methods.readings import Lexicon
from wordsight.rerank.schemas import Context, Signal

SignalScores = dict[Signal, Array]
"""A list's log scores [k] by signal. Their sum, through a softmax, is the result."""
Vectors = dict[str, Floats]


class ContextProvider(Protocol):
    """Images' features and words' vectors. They are slow to get, so scorers ask only about ambiguous lists."""

    @property
    def siglip_revision(self) -> str: ...
    def image_contexts(self, images: Sequence[str]) -> dict[str, ImageContext]: ...
    def word_vectors(self, texts: Sequence[str]) -> Vectors: ...
    def photo_word_vectors(self, words: Sequence[str]) -> Vectors: ...
    def imported_vectors(self, lang: str, words: list[str], terms: list[str]) -> tuple[Vectors, Vectors] | None: ...


Scorer = Callable[[Sequence[Case], Lexicon, ContextProvider], list[SignalScores]]
RelatednessLogits = Callable[[Sequence[tuple[Context, Sequence[str]]], Callable[[Sequence[str]], Vectors]], list[Array]]
"""For each context and its words, the logits of their relatedness, given a function that embeds words."""


def ranked(case: Case, signals: SignalScores, *, explain: bool) -> list[dict[str, Any]]:
    """The candidates of a result, best first."""
    log_scores = log_softmax(np.sum(list(signals.values()), axis=0))
    scores = np.exp(log_scores).tolist()
    results = []
    for index in np.argsort(-log_scores, kind="stable").tolist():
        results.append({"text": case.readings.texts[index], "score": scores[index]})
        if explain:
            results[-1]["signals"] = {name: round(float(s[index] - s[0]), 4) + 0.0 for name, s in signals.items()}
    return results
