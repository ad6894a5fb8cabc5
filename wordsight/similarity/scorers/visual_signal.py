"""The `visual` signal: the distance between the pictures of two short sentences' words.

Models trained on 0.1.0's `accurate` have it. The built-in ones do not, as it adds nothing across genres.
"""

from collections.abc import Sequence

import numpy as np

from wordsight.encoders.arrays import Array
from wordsight.similarity.methods import paper
from wordsight.store.store import Store
from wordsight.words import lookup
from wordsight.words.lookup import Langs, Pair

MAX_WORDS = 4
"""The mean of many words' pictures is uninformative, and SigLIP 2 is slow for each new word."""
_MAX_CHARACTERS = 120


def visual_distances(store: Store, pairs: Sequence[Pair], langs: Langs, otherwise: Array) -> Array:
    """1 - `vis-agg-sim-avg`, with SigLIP 2's text vectors for words without images. Longer pairs get `otherwise`."""
    brief = [at for at, pair in enumerate(pairs) if max(map(len, pair)) <= _MAX_CHARACTERS]
    parsed = zip(brief, lookup.sentences(store, [pairs[at] for at in brief], langs), strict=True)
    short = {at: pair for at, pair in parsed if max(len(sentence.words) for sentence in pair) <= MAX_WORDS}
    distances = otherwise.copy()
    if keys := sorted({key for pair in short.values() for sentence in pair for key in sentence.keys}):
        vector_of = dict(zip(keys, lookup.siglip_vectors(store, [word for word, _ in keys]), strict=True))
        images = lookup.pictures(store, keys, sets=False)
        for at, pair in short.items():
            first, second = (lookup.words_of(sentence, vector_of, images) for sentence in pair)
            distances[at] = np.clip(1 - paper.score(paper.MODELS["vis-agg-sim-avg"], first, second).sum(), 0, 1)
    return distances
