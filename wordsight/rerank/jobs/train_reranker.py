"""`train-reranker`: fit the combined model to a recogniser's own lists."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import orjson

from wordsight.errors import BadInput
from wordsight.jobs.kind import Kind
from wordsight.jobs.run import Run
from wordsight.rerank import scorers
from wordsight.rerank.methods import combined
from wordsight.rerank.methods.combined import Combined
from wordsight.rerank.methods.counts import SceneCounts
from wordsight.rerank.methods.fitting import Labelled, fit_readings, fit_scene, validated_losses
from wordsight.rerank.methods.readings import Lexicon
from wordsight.rerank.methods.signals import READING_FEATURES, SCENE_FEATURES
from wordsight.rerank.operations import case_of
from wordsight.rerank.schemas import Item, Scene
from wordsight.rerank.scorers import BUILT_IN
from wordsight.rerank.training import learning
from wordsight.rerank.training.data import read_sources
from wordsight.rerank.training.learning import JobSenses, TrainParams
from wordsight.schemas.base import Name
from wordsight.store import models
from wordsight.store.models import Trained

_HELD_OUT_PARTS = 20
_FOLDS = 5
_STRENGTHS = (300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1)
"""How hard the coefficients are pulled towards the built-in ones."""
_SCENE_STRENGTH = 1.0


class RerankerParams(TrainParams):
    relatedness: Name | None = None
    """A model from `train-relatedness`, to use as one signal."""


def train(run: Run, params: RerankerParams) -> dict[str, Any]:
    models.check_new_name(run.store, "rerank", params.name, BUILT_IN)
    part = _relatedness(run, params.relatedness)
    entries, data = read_sources(run, params.files)
    items = [entry for entry in entries if isinstance(entry, Item)]
    if len(items) < len(entries):
        raise BadInput("files: a re-ranker is trained on lists. Give scenes with --scenes.")
    parts = [learning.part_of(item, params.seed) for item in items]
    lists = [
        Labelled(case_of(item, params.lang, Lexicon()), item.truth or "", fold=own % _FOLDS)
        for item, own in zip(items, parts, strict=True)
    ]
    if not any(own.is_informative for own in lists):
        raise BadInput("files: no list holds both its truth and a wrong reading, so there is nothing to learn.")

    senses = JobSenses(run)
    notes: list[str] = []
    default = scorers.load_combined("default", senses, with_photos=True)
    scenes, scene_data = read_sources(run, params.scenes)
    counts = _counts(scenes, items, senses, notes) if scenes else None
    start = replace(default, counts=counts, network=scorers.network(part, senses) if part else None)
    seen = set(models.tensors(run.store, part)["seen"].tolist()) if part else set()
    fresh = [learning.fingerprint(item) not in seen for item in items]
    if not all(fresh):
        notes.append(
            f"{params.relatedness} was trained on {fresh.count(False):,} of these lists; they do not weigh it."
        )

    fitted = [at for at, own in enumerate(parts) if own >= _HELD_OUT_PARTS]
    losses = _search(run, start, [lists[at] for at in fitted])
    strength = _STRENGTHS[min(range(len(losses)), key=lambda at: losses[at][1], default=0)]

    def fit(chosen: Sequence[int]) -> Combined:
        own, unseen = [lists[at] for at in chosen], [lists[at] for at in chosen if fresh[at]]
        model = fit_readings(start, own, READING_FEATURES, strength)
        if len(unseen) == len(own):
            return fit_scene(model, own, SCENE_FEATURES, _SCENE_STRENGTH, senses)
        model = fit_scene(model, own, SCENE_FEATURES.keys() - {"network"}, _SCENE_STRENGTH, senses)
        return fit_scene(model, unseen, {"network"}, _SCENE_STRENGTH, senses)

    def scorer(model: Combined) -> learning.Scorer:
        return lambda cases: combined.score(model, cases, Lexicon(), senses)

    metrics, tables = {}, []
    if held := [item for item, own, new in zip(items, parts, fresh, strict=True) if own < _HELD_OUT_PARTS and new]:
        compared = {"default": scorer(default), params.name: scorer(fit(fitted))}
        metrics = learning.held_out_metrics(held, params.lang, compared, params.seed)
        tables = [learning.table(f"Top-1 accuracy in % on {len(held):,} held-out lists of {len(items):,}", metrics)]
        notes.append("The saved model was then fitted again, to all the lists.")
    data |= {"held_out": len(held)} | ({"scenes": len(scenes), "scene_sources": scene_data} if scenes else {})
    record = {"data": data, "seed": params.seed, **learning.provenance(run, [*items, *scenes]), "metrics": metrics}
    record |= {"curves": learning.curves(losses), "strength": strength, "relatedness": part and part.reference}
    model = scorers.save_combined(senses, params.name, fit(range(len(lists))), record, run.job_id)
    return learning.outcome(model, tables, notes)


def _relatedness(run: Run, name: str | None) -> Trained | None:
    model = models.resolve(run.store, "rerank", name, scorers.BUILT_IN) if name else None
    if isinstance(model, str) or (model and model.kind != "relatedness"):
        raise BadInput(f"relatedness: {name!r} was not made by `wordsight train relatedness`.")
    return model


def _counts(scenes: Sequence[Item | Scene], items: Sequence[Item], senses: JobSenses, notes: list[str]) -> SceneCounts:
    """Without the pictures of the lists, whose own words would give their answers away."""
    taken = {learning.fingerprint(item) for item in items}
    others = [scene for scene in scenes if learning.fingerprint(scene) not in taken]
    if len(others) < len(scenes):
        notes.append(f"{len(scenes) - len(others):,} scenes show the lists' own pictures, and were not counted.")
    counts = SceneCounts()
    for scene, context in zip(others, learning.contexts(others, senses), strict=True):
        counts.add(scene.words if isinstance(scene, Scene) else [scene.truth or ""], context)
    return counts


def _search(run: Run, model: Combined, lists: Sequence[Labelled]) -> list[tuple[float, float]]:
    """Loosen the pull step by step, and stop when the cross-validated loss rises."""
    losses: list[tuple[float, float]] = orjson.loads(run.load_checkpoint() or b"[]")
    steps = validated_losses(model, lists, READING_FEATURES, _STRENGTHS[len(losses) :])
    while (len(losses) < 2 or losses[-1][1] < losses[-2][1]) and (step := next(steps, None)):
        losses.append(step)
        run.save_checkpoint(orjson.dumps(losses))
        run.report(stage="fitting", completed=len(losses), of=len(_STRENGTHS), curves=learning.curves(losses))
    return losses


KIND = Kind(RerankerParams, finish=train, finish_queue="train")
