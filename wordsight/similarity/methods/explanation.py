"""Why a pair got its score, in the shape of `schemas.similarity.Explanation`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wordsight.encoders.arrays import Array
from wordsight.similarity.methods.sentences import align, check_length
from wordsight.words.methods.splitting import spans

_MATRIX_WORDS = 64


def word_vectors(text: str, tokens: Array, offsets: Array) -> tuple[list[str], Array]:
    """The words as written, and for each the sum of the token vectors that overlap it."""
    places = np.array(spans(text))
    check_length(len(places))
    sums = np.vstack([np.zeros_like(tokens[:1]), tokens.cumsum(axis=0)])
    first = np.searchsorted(offsets[:, 1], places[:, 0], side="right")
    last = np.searchsorted(offsets[:, 0], places[:, 1], side="left")
    return [text[start:end] for start, end in places], sums[np.maximum(last, first)] - sums[first]


def aligned_words(first: Sequence[str], second: Sequence[str], similarities: Array, least: float) -> dict[str, Any]:
    """The best one-to-one pairing, without the pairs whose similarity is under `least`."""
    partners = {
        row: column for row, column in zip(*align(similarities), strict=True) if similarities[row, column] >= least
    }
    taken = set(partners.values())
    return {
        "words": [list(first), list(second)],
        "matrix": similarities.astype(float).round(3).tolist() if max(similarities.shape) <= _MATRIX_WORDS else None,
        "aligned": [
            {
                "first": first[row],
                "second": second[column],
                "row": int(row),
                "column": int(column),
                "similarity": round(float(similarities[row, column]), 3),
            }
            for row, column in partners.items()
        ],
        "unaligned": [
            [word for at, word in enumerate(first) if at not in partners],
            [word for at, word in enumerate(second) if at not in taken],
        ],
    }


def shares(names: Sequence[str], values: Sequence[float] | Array, terms: Array) -> list[dict[str, Any]]:
    """Each signal's value, and its term's share of the sum. When no term counts, they share alike."""
    terms = np.maximum(terms, 0) + 1e-12
    return [
        {"name": name, "value": round(float(value), 4), "share": round(float(term / terms.sum()), 4)}
        for name, value, term in zip(names, values, terms, strict=True)
    ]
