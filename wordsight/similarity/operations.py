"""Scoring pairs with any similarity model."""

from functools import lru_cache
from typing import Any

from wordsight.inference.operations import operation
from wordsight.similarity import sentence_level
from wordsight.similarity.methods import paper
from wordsight.similarity.models import choose
from wordsight.similarity.sentence_level import CHARACTERS_AT_ONCE, in_parts
from wordsight.store import models
from wordsight.store.store import Store

_CHARACTERS_WITH_SETS = 8000
"""Twenty VGG16 vectors a word take a third of a megabyte."""

_head = lru_cache(maxsize=16)(models.tensors)


def _cost_s(_options: dict[str, Any], pair: list[str]) -> float:
    return 0.002 + 0.0001 * sum(map(len, pair))


@operation(_cost_s)
def score_pairs(store: Store, options: dict[str, Any], pairs: list[list[str]]) -> list[dict[str, Any]]:
    """`options` has the fields of `schemas.similarity.Scorer`. Each result is a `SimilarityResult`."""
    chosen, langs, explain = choose(store, options["model"]), options["langs"], options["explain"]
    if chosen.recipe:
        head = _head(store, chosen.trained) if chosen.trained else None
        parts = (sentence_level.score(store, chosen.recipe, head, part, langs, explain) for part in in_parts(pairs))
    else:
        from wordsight.similarity import word_level

        model = paper.MODELS[chosen.name]
        size = _CHARACTERS_WITH_SETS if model.reads_sets else CHARACTERS_AT_ONCE
        parts = (word_level.score(store, model, part, langs, explain) for part in in_parts(pairs, size))
    return [result for part in parts for result in part]
