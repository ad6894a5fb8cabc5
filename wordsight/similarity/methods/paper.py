"""The models of "If Sentences Could See" (Glavaš, Vulić and Ponzetto, 2017), as rows of one table.

Every vector has length 1 before it is fused, so neither side wins by its scale. The cosine of two concatenated words
is then the mean of their visual and text cosines, and middle fusion is aggregation over such words.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from wordsight.encoders.arrays import Array, Floats
from wordsight.similarity.methods.sentences import aggregation, optimal_alignment
from wordsight.words.methods import visual
from wordsight.words.methods.cosine import cosines
from wordsight.words.methods.word import Word

PARTS = ("visual", "text")


class Model(NamedTuple):
    sentence: Literal["oa", "agg", "late"]
    """`late` mixes the scores of `vis-agg-sim-avg` and `txt-oa`."""
    visual_weight: float
    measure: visual.Measure = visual.sim_avg
    selective: bool = False
    """Weigh pictures by 1 - dispersion. Aggregation instead drops them above a threshold."""

    @property
    def reads_sets(self) -> bool:
        return self.measure is not visual.sim_avg


MODELS = {
    "txt-oa": Model("oa", 0),
    "txt-agg": Model("agg", 0),
    "vis-oa-avg-max": Model("oa", 1, visual.avg_max),
    "vis-agg-sim-avg": Model("agg", 1),
    "ef-oa-avg": Model("oa", 0.5),
    "mf-avg": Model("agg", 0.5),
    "lf-word-oa": Model("oa", 0.5, visual.avg_max),
    "lf-sent": Model("late", 0.5),
    "mf-avg-id": Model("agg", 0.5, selective=True),
    "lf-word-oa-id": Model("oa", 0.5, visual.avg_max, selective=True),
    "lf-sent-id": Model("late", 0.5, selective=True),
    # The measures of the paper's Table 1 that its Table 3 leaves out.
    "vis-oa-max-max": Model("oa", 1, visual.max_max),
    "vis-oa-sim-avg": Model("oa", 1),
    "vis-oa-sim-max": Model("oa", 1, visual.sim_max),
}


def score(model: Model, first: Sequence[Word], second: Sequence[Word], threshold: float = 0.0) -> Array:
    """The visual and text parts of the score, which is their sum. Only `mf-avg-id` reads the dispersion `threshold`."""
    if model.sentence == "oa":
        return optimal_alignment(word_similarities(model, first, second))
    dispersion = max(_dispersion(first), _dispersion(second))
    if model.sentence == "late":
        weight = max(1 - dispersion, 0) if model.selective else model.visual_weight
        by_images, by_text = (score(MODELS[name], first, second) for name in ("vis-agg-sim-avg", "txt-oa"))
        return weight * by_images + (1 - weight) * by_text
    if model.selective:
        return score(MODELS["txt-agg" if dispersion > threshold else "mf-avg"], first, second)
    within = (word_similarities(model, words, words).sum(axis=0) for words in (first, second))
    return aggregation(word_similarities(model, first, second), *within)


def word_similarities(model: Model, first: Sequence[Word], second: Sequence[Word]) -> Array:
    """[2, n, m]: the visual and text parts. Unless both words have images, their text vectors decide alone."""
    text = _text_similarities(first, second)
    by_images, weight = np.zeros_like(text), np.zeros_like(text)
    (rows, row_sets, row_of), (columns, column_sets, column_of) = _with_images(first), _with_images(second)
    if model.visual_weight and rows and columns:
        both = np.ix_(rows, columns)
        by_images[both] = model.measure(row_sets, column_sets)[np.ix_(row_of, column_of)]
        dispersion = np.maximum.outer([first[at].dispersion for at in rows], [second[at].dispersion for at in columns])
        weight[both] = np.maximum(1 - dispersion, 0) if model.selective else model.visual_weight
    return np.array([weight * by_images, (1 - weight) * text])


def _text_similarities(first: Sequence[Word], second: Sequence[Word]) -> Array:
    numbers = {word.text: number for number, word in enumerate((*first, *second))}
    alike = np.equal.outer(*([numbers[word.text] for word in words] for words in (first, second))).astype(np.float32)
    ours, theirs = ({at: w.vector for at, w in enumerate(words) if w.vector is not None} for words in (first, second))
    if ours and theirs:
        alike[np.ix_(list(ours), list(theirs))] = cosines(np.array([*ours.values()]), np.array([*theirs.values()]))
    return np.asarray(alike)


def _with_images(words: Sequence[Word]) -> tuple[list[int], list[Floats], list[int]]:
    """The positions of words with images, their distinct sets, and which set each has."""
    sets = {word.text: word.images for word in words if word.images is not None}
    numbers = {text: number for number, text in enumerate(sets)}
    positions = [at for at, word in enumerate(words) if word.text in sets]
    return positions, list(sets.values()), [numbers[words[at].text] for at in positions]


def _dispersion(words: Sequence[Word]) -> float:
    """The mean over the words that have images, and 1 if none has."""
    return float(np.mean([word.dispersion for word in words if word.images is not None] or [1.0]))
