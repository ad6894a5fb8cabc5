"""Scoring pairs with any similarity model."""

from functools import lru_cache
from typing import Any

from wordsight.inference import sentence_level
from wordsight.inference.similarity_models import choose
from wordsight.similarity import paper
from wordsight.store import models
from wordsight.store.store import Store

_head = lru_cache(maxsize=16)(models.tensors)


def run(store: Store, options: dict[str, Any], pairs: list[list[str]]) -> list[dict[str, Any]]:
    """`options` has the fields of `schemas.similarity.Scorer`. Each result is a `SimilarityResult`."""
    chosen, langs, explain = choose(store, options["model"]), options["langs"], options["explain"]
    results = []
    for part in sentence_level.in_parts(pairs):
        if chosen.recipe:
            head = _head(store, chosen.trained) if chosen.trained else None
            results += sentence_level.score(store, chosen.recipe, head, part, langs, explain)
        else:
            from wordsight.inference import word_level

            results += word_level.score(store, paper.MODELS[chosen.name], part, langs, explain)
    return results
