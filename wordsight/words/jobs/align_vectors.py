"""`align-vectors`: learn the translation matrix between two languages' imported vectors."""

import random
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from wordsight.encoders.arrays import Floats, unit
from wordsight.errors import BadInput
from wordsight.formats.words import read_dictionary
from wordsight.jobs.kind import Kind
from wordsight.jobs.run import Run
from wordsight.words import vectors
from wordsight.words.methods.translation import METHODS, nearest_words, precision_at
from wordsight.words.schemas import AlignVectorsParams
from wordsight.words.vectors import Space

MAX_TESTED = 2000

Dictionary = dict[str, list[str]]
"""Each word's translations."""


def align(run: Run, params: AlignVectorsParams) -> dict[str, Any]:
    into = params.into or ("en" if "en" in params.langs else params.langs[1])
    backwards = into == params.langs[0]
    source = vectors.space_of(run.store, params.langs[1 if backwards else 0])._replace(matrix=None)
    target = vectors.space_of(run.store, into)
    paths = [run.path(file) for file in (params.dictionary, params.test) if file]
    entries = [_entries(path, backwards) for path in paths]
    ours = vectors.get(run.store, source, [word for own in entries for word, _ in own])
    theirs = vectors.get(run.store, target, [word for own in entries for _, word in own])
    training, *given = (_known(path, own, ours, theirs) for path, own in zip(paths, entries, strict=True))

    pool = given[0] if given else training
    tested = random.Random(0).sample(sorted(pool), min(MAX_TESTED, len(pool) if given else -(-len(pool) // 10)))
    held_out = set(tested)
    pairs = [(word, other) for word, others in training.items() if word not in held_out for other in others]
    if not pairs:
        raise BadInput(f"{paths[0].name}: no words are left to learn from once the test words are held out")
    sides = unit(np.array([ours[word] for word, _ in pairs])), unit(np.array([theirs[word] for _, word in pairs]))
    matrices = {name: learn(*sides).astype(np.float32) for name, learn in METHODS.items()}
    precision = _precision(run, target, matrices, unit(np.array([ours[w] for w in tested])), [pool[w] for w in tested])
    vectors.carry(run.store, source, target, matrices[params.method])

    notes = [f"Learned from {len(pairs):,} pairs. Words of {source.lang} now pass through the {params.method} matrix."]
    if lacking := len(entries[0]) - sum(map(len, training.values())):
        notes.append(f"{lacking:,} of the dictionary's {len(entries[0]):,} pairs have a word with no vector.")
    table = {
        "title": f"{source.lang} into {into}: {len(tested):,} held-out words, % translated",
        "columns": ["method", "P@1", "P@5"],
        "rows": [[name, *row.values()] for name, row in precision.items()],
    }
    facts = {"from": source.lang, "into": into, "method": params.method, "pairs": len(pairs), "tested": len(tested)}
    return facts | {"precision": precision, "tables": [table], "notes": notes}


def _entries(path: Path, backwards: bool) -> list[tuple[str, str]]:
    pairs = ((first.lower(), second.lower()) for first, second in read_dictionary(path))
    return list(dict.fromkeys((second, first) if backwards else (first, second) for first, second in pairs))


def _known(
    path: Path, entries: list[tuple[str, str]], ours: Mapping[str, Floats], theirs: Mapping[str, Floats]
) -> Dictionary:
    known: Dictionary = {}
    for word, translation in entries:
        if word in ours and translation in theirs:
            known.setdefault(word, []).append(translation)
    if not known:
        raise BadInput(f"{path.name}: no pair has vectors for both words. Are the languages in the columns' order?")
    return known


def _precision(
    run: Run, target: Space, matrices: Mapping[str, Floats], words: Floats, translations: list[list[str]]
) -> dict[str, dict[str, float]]:
    """Against the target's whole vocabulary, which is read once for all the matrices."""
    run.report(stage="measuring")
    queries = np.concatenate([words @ matrix for matrix in matrices.values()])
    found = nearest_words(queries, vectors.blocks(run.store, target), 5)
    return {
        name: {
            f"p_at_{k}": round(100 * precision_at(k, found[at * len(words) : (at + 1) * len(words)], translations), 1)
            for k in (1, 5)
        }
        for at, name in enumerate(matrices)
    }


KIND = Kind(AlignVectorsParams, finish=align, finish_queue="train", scope="admin")
