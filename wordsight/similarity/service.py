"""Similarity scores through the cache."""

from collections.abc import Sequence
from typing import Any

from wordsight.encoders.specs import configured
from wordsight.inference.operations import Infer
from wordsight.similarity import models
from wordsight.similarity.models import choose
from wordsight.similarity.operations import score_pairs
from wordsight.similarity.schemas import Scorer
from wordsight.store import versions
from wordsight.store.store import Store
from wordsight.words import groundings


def similarity(store: Store, infer: Infer, scorer: Scorer, pairs: Sequence[Sequence[str]]) -> dict[str, Any]:
    """The reply to `/v1/similarity`."""
    chosen = choose(store, scorer.model)
    langs = list(scorer.langs) if scorer.langs and chosen.reads_words else None
    options = {"model": chosen.pinned, "langs": langs, "explain": scorer.explain}
    scope = ["similarity", options, chosen.version, _words_read(store, chosen) if chosen.reads_words else None]
    results = store.cache.through(
        scope, pairs, lambda missing: infer(score_pairs, options, [list(pair) for pair in missing])
    )
    return {"model": chosen.name, "version": chosen.version, "results": results}


def _words_read(store: Store, chosen: models.Chosen) -> list[Any]:
    """All that decides which images and vectors a word has."""
    settings = store.settings
    extractor = [
        known.version for known in versions.every(store) if known.served and known.name == settings.word_extractor
    ]
    siglip = configured("siglip2", settings).revision if chosen.recipe else None
    return [groundings.generation(store), extractor, settings.dispersion_threshold, siglip]
