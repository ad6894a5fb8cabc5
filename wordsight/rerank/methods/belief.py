"""Belief revision: a similarity to the context turns a word's prior into a conditional probability."""

import numpy as np

from wordsight.rerank.methods.listwise import Array


def revised(log_priors: Array, similarities: Array, confidences: Array) -> Array:
    """`log P(word | context)` = `alpha * log P(word)`, with `alpha = ((1 - sim) / (1 + sim)) ^ (1 - P(c))`.

    log_priors: [k]. similarities: [k, c], 0 for an unknown word. confidences: [c], the classifier's P(c).
    Each word takes the context element that suits it best. With no element, the prior stands.
    """
    if not len(confidences):
        return log_priors
    bounded = similarities.clip(-1 + 1e-6, 1 - 1e-6)
    alphas = ((1 - bounded) / (1 + bounded)) ** (1 - confidences)
    return np.asarray(alphas.min(axis=1) * log_priors)
