"""Readable labels with probabilities, from a classifier's logits or from a vocabulary."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypedDict

import numpy as np

from wordsight.encoders.arrays import Array, unit
from wordsight.encoders.cache import cached_folder
from wordsight.encoders.siglip import Siglip
from wordsight.encoders.specs import ExtractorSpec
from wordsight.settings import Settings

_KEPT = 5


class Label(TypedDict):
    label: str
    score: float


def likeliest(logits: Array, names: Sequence[str]) -> list[Label]:
    """The top of a softmax, best first."""
    weights = np.exp(logits - logits.max())
    scores = weights / weights.sum()
    best = np.argsort(-scores, kind="stable")[:_KEPT]
    return [{"label": names[index], "score": round(float(scores[index]), 6)} for index in best]


def zero_shot(spec: ExtractorSpec, settings: Settings) -> Callable[[Array], list[Label]]:
    """Labels a SigLIP image vector. The vocabulary's vectors are kept on disk, so the text tower runs once."""

    def encode(draft: Path) -> None:
        model = Siglip(spec.model, spec.revision, settings)
        vectors = model.encode_texts([(spec.prompt or "{}").format(label) for label in spec.vocabulary])
        np.save(draft / "scaled.npy", model.logit_scale * vectors)

    scaled = np.load(cached_folder(settings.model_cache / "labels" / spec.version, encode) / "scaled.npy")
    # einsum stays off BLAS, whose idle threads would spin beside the engine's.
    return lambda vector: likeliest(np.einsum("ld,d->l", scaled, unit(vector)), spec.vocabulary)
