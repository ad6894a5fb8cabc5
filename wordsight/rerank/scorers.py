"""From a model's name to its scores."""

from collections.abc import MutableMapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from cachetools import LRUCache

from wordsight.encoders.weights import revision
from wordsight.errors import Conflict
from wordsight.rerank import paper
from wordsight.rerank.methods import combined
from wordsight.rerank.methods.built_in import built_in
from wordsight.rerank.methods.combined import Combined, Network, Shares
from wordsight.rerank.methods.context import Case
from wordsight.rerank.methods.counts import SceneCounts
from wordsight.rerank.methods.listwise import log_softmax
from wordsight.rerank.methods.readings import Lexicon
from wordsight.rerank.methods.signals import READING_FEATURES
from wordsight.rerank.senses import StoreSenses
from wordsight.store import models
from wordsight.store.models import Trained

BUILT_IN = ("default", "language", "recogniser", "unigram", "belief-revision", "belief-revision-caption")
WITH_LEXICON = "+lexicon"

_loaded: MutableMapping[str, Any] = LRUCache(maxsize=8)


def score(reference: str, cases: Sequence[Case], lexicon: Lexicon, senses: StoreSenses) -> list[Shares]:
    """`reference` is a pinned one, perhaps followed by `+lexicon`."""
    match models.resolve(senses.store, "rerank", reference.removesuffix(WITH_LEXICON), BUILT_IN):
        case "recogniser":
            return [{"recogniser": case.readings.log_scores} for case in cases]
        case "unigram":
            return paper.unigram(cases)
        case "belief-revision" | "belief-revision-caption" as name:
            return paper.belief_revision(cases, senses, caption=name.endswith("caption"))
        case Trained(kind="relatedness") as trained:
            return paper.relatedness(cases, senses, network(trained, senses), lexicon=reference.endswith(WITH_LEXICON))
        case model:
            with_photos = any(case.image for case in cases)
            return combined.score(load_combined(model, senses, with_photos=with_photos), cases, lexicon, senses)


def ranked(case: Case, shares: Shares, *, explain: bool) -> list[dict[str, Any]]:
    """The candidates of a result, best first."""
    log_scores = log_softmax(np.sum(list(shares.values()), axis=0))
    scores = np.exp(log_scores).tolist()
    results = []
    for index in np.argsort(-log_scores, kind="stable").tolist():
        results.append({"text": case.readings.texts[index], "score": scores[index]})
        if explain:
            results[-1]["signals"] = {name: round(float(own[index] - own[0]), 4) + 0.0 for name, own in shares.items()}
    return results


def load_combined(model: Trained | str, senses: StoreSenses, *, with_photos: bool) -> Combined:
    if isinstance(model, str):
        coefficients, mean_photo, siglip_revision, _ = built_in()
        if model == "language":
            return Combined({name: value for name, value in coefficients.items() if name in READING_FEATURES})
        found = Combined(coefficients, np.array(mean_photo, np.float32))
    else:
        if model.digest not in _loaded:
            arrays = models.tensors(senses.store, model)
            counts = SceneCounts.from_arrays(arrays) if "counts.names" in arrays else None
            _loaded[model.digest] = Combined(model.record["coefficients"], arrays.get("mean_photo"), counts)
        found = _loaded[model.digest]
        if name := model.record["relatedness"]:
            part = models.resolve(senses.store, "rerank", name, ())
            assert isinstance(part, Trained)
            found = replace(found, network=network(part, senses))
        siglip_revision = model.record["siglip_revision"]
    # A mean photo says nothing in another model's space.
    return found if with_photos and senses.siglip_revision == siglip_revision else replace(found, mean_photo=None)


def save_combined(
    senses: StoreSenses, name: str, model: Combined, record: dict[str, Any], job_id: str | None = None
) -> Trained:
    """`record["relatedness"]` is the pinned reference of the model's network, if it has one."""
    arrays = model.counts.arrays() if model.counts else {}
    if model.mean_photo is not None:
        arrays["mean_photo"] = model.mean_photo
    revision = None if model.mean_photo is None else senses.siglip_revision
    record = {"relatedness": None, **record, "coefficients": model.coefficients, "siglip_revision": revision}
    return models.save(senses.store, "rerank", name, "reranker", arrays, record, job_id)


def network(model: Trained, senses: StoreSenses) -> Network:
    from wordsight.rerank.methods.relatedness import Relatedness

    settings, trained_on = senses.store.settings, model.record["encoder"]
    if revision(settings.text_encoder, settings) != trained_on["revision"]:
        raise Conflict(
            f"{model.reference} needs WORDSIGHT_TEXT_ENCODER={trained_on['model']}, as it was trained on it."
        )
    if (loaded := _loaded.get(model.digest)) is None:
        arrays = models.tensors(senses.store, model)
        loaded = _loaded[model.digest] = Relatedness.from_arrays(arrays, attention=model.record["attention"])
    return lambda asked: list(loaded.logits(asked, senses.word_vectors))
