"""Scoring with the paper's models."""

from collections.abc import Sequence
from typing import Literal

from wordsight.encoders.arrays import Floats
from wordsight.similarity.methods import explanation, paper
from wordsight.similarity.methods.sentences import check_length
from wordsight.similarity.methods.text.cleaning import clean
from wordsight.similarity.schemas import Coverage, Pair, ScoreOptions, SimilarityResult
from wordsight.similarity.scorers.sentence_level import in_parts
from wordsight.store.store import Store
from wordsight.words import groundings, lookup, vectors
from wordsight.words.groundings import Key
from wordsight.words.lookup import Sentence
from wordsight.words.methods.word import Word

_CHARACTERS_WITH_SETS = 8000
"""Twenty VGG16 vectors a word take a third of a megabyte."""


def score(model: paper.Model, store: Store, options: ScoreOptions, pairs: Sequence[Pair]) -> list[SimilarityResult]:
    parts = in_parts(pairs, _CHARACTERS_WITH_SETS) if model.reads_sets else [pairs]
    return [result for part in parts for result in _score_part(model, store, options, part)]


def _score_part(
    model: paper.Model, store: Store, options: ScoreOptions, pairs: Sequence[Pair]
) -> list[SimilarityResult]:
    parsed = lookup.sentences(store, [[clean(text) for text in pair] for pair in pairs], options.langs)
    check_length(max(len(sentence.words) for pair in parsed for sentence in pair))
    spaces = vectors.spaces(store)

    def space_of(pair: tuple[Sentence, Sentence]) -> Literal["imported", "encoder"]:
        """Imported vectors serve only where both languages have them in one space."""
        first, second = (spaces.get(sentence.lang) for sentence in pair)
        return "imported" if first and second and first.id == second.id else "encoder"

    keys: dict[str, set[Key]] = {"imported": set(), "encoder": set()}
    for pair in parsed:
        keys[space_of(pair)].update(pair[0].keys, pair[1].keys)
    vector_of: dict[str, dict[Key, Floats]] = {
        "imported": lookup.imported_vectors(store, spaces, keys["imported"]),
        "encoder": lookup.encoder_vectors(store, lookup.in_vocabulary(store, keys["encoder"])),
    }
    images = lookup.pictures(store, keys["imported"] | keys["encoder"], sets=model.reads_sets)
    threshold = groundings.dispersion_threshold(store) if model.selective and model.sentence == "agg" else None
    results = []
    for pair in parsed:
        first, second = (lookup.words_of(sentence, vector_of[space_of(pair)], images) for sentence in pair)
        result, compared = _result(model, first, second, threshold or 0.0, options.explain), first + second
        result.coverage = Coverage(
            langs=(pair[0].lang, pair[1].lang),
            words=len(compared),
            images=round(sum(word.images is not None for word in compared) / len(compared), 4),
            vectors=round(sum(word.vector is not None for word in compared) / len(compared), 4),
            space=space_of(pair),
        )
        results.append(result)
    return results


def _result(
    model: paper.Model, first: list[Word], second: list[Word], threshold: float, explain: bool
) -> SimilarityResult:
    parts = paper.score(model, first, second, threshold)
    result = SimilarityResult(score=round(min(max(float(parts.sum()), 0.0), 1.0), 6))
    if explain:
        aligned_by = paper.MODELS["txt-oa"] if model.sentence == "late" else model
        similarities = paper.word_similarities(aligned_by, first, second).sum(axis=0)
        ours, theirs = ([word.text for word in sentence] for sentence in (first, second))
        shares = explanation.shares(paper.PARTS, parts, parts)
        result.explanation = explanation.explain(ours, theirs, similarities, shares, least=-1)
    return result
