"""Scoring with the paper's models."""

from collections.abc import Sequence
from typing import Any

from wordsight.encoders.arrays import Floats
from wordsight.similarity.methods import explanation, paper
from wordsight.similarity.methods.sentences import check_length
from wordsight.store.store import Store
from wordsight.words import groundings, lookup, vectors
from wordsight.words.groundings import Key
from wordsight.words.lookup import Langs, Pair, Sentence
from wordsight.words.methods.word import Word


def score(store: Store, model: paper.Model, pairs: Sequence[Pair], langs: Langs, explain: bool) -> list[dict[str, Any]]:
    parsed = lookup.sentences(store, pairs, langs)
    check_length(max(len(sentence.words) for pair in parsed for sentence in pair))
    spaces = vectors.spaces(store)

    def space_of(pair: tuple[Sentence, Sentence]) -> str:
        """Imported vectors serve only where both languages have them in one space."""
        first, second = (spaces.get(sentence.lang) for sentence in pair)
        return "imported" if first and second and first.id == second.id else "encoder"

    keys: dict[str, set[Key]] = {"imported": set(), "encoder": set()}
    for pair in parsed:
        keys[space_of(pair)].update(pair[0].keys, pair[1].keys)
    vector_of: dict[str, dict[Key, Floats]] = {
        "imported": lookup.imported_vectors(store, spaces, keys["imported"]),
        "encoder": lookup.encoder_vectors(store, keys["encoder"]),
    }
    seen = lookup.pictures(store, keys["imported"] | keys["encoder"], sets=model.reads_sets)
    threshold = _threshold(store) if model.selective and model.sentence == "agg" else 0.0
    results = []
    for pair in parsed:
        first, second = (lookup.looked_up(sentence, vector_of[space_of(pair)], seen) for sentence in pair)
        result = _result(model, first, second, threshold, explain)
        result["coverage"] = {
            "langs": [pair[0].lang, pair[1].lang],
            **_coverage(first + second),
            "space": space_of(pair),
        }
        results.append(result)
    return results


def _threshold(store: Store) -> float:
    """Dispersion depends on the extractor, so the paper's 0.5 gives way to the vocabulary's own median."""
    if store.settings.dispersion_threshold is not None:
        return store.settings.dispersion_threshold
    version = groundings.extractor(store)
    return (version and groundings.median_dispersion(store, version)) or 0.0


def _result(
    model: paper.Model, first: list[Word], second: list[Word], threshold: float, explain: bool
) -> dict[str, Any]:
    parts = paper.score(model, first, second, threshold)
    result: dict[str, Any] = {"score": round(min(max(float(parts.sum()), 0.0), 1.0), 6)}
    if explain:
        similarities = paper.word_similarities(
            paper.MODELS["txt-oa"] if model.sentence == "late" else model, first, second
        )
        ours, theirs = ([word.text for word in sentence] for sentence in (first, second))
        aligned = explanation.aligned_words(ours, theirs, similarities.sum(axis=0), least=-1)
        result["explanation"] = aligned | {"signals": explanation.shares(paper.PARTS, parts, parts)}
    return result


def _coverage(compared: list[Word]) -> dict[str, Any]:
    return {
        "words": len(compared),
        "images": round(sum(word.images is not None for word in compared) / len(compared), 4),
        "vectors": round(sum(word.vector is not None for word in compared) / len(compared), 4),
    }
