"""`train-similarity`: fit a new version to scored pairs, and report on pairs that it has not seen."""

import hashlib
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import orjson

from wordsight.encoders.arrays import Array
from wordsight.errors import BadInput, TooLarge
from wordsight.formats.pairs import read_pairs
from wordsight.jobs.kind import Kind
from wordsight.jobs.run import Run
from wordsight.similarity.methods import recipes
from wordsight.similarity.methods.correlation import correlations
from wordsight.similarity.models import BUILT_IN
from wordsight.similarity.schemas import TrainParams
from wordsight.store import models

MIN_PAIRS, MAX_PAIRS = 20, 200_000
HELD_OUT = 0.1
MIN_HELD_OUT, MAX_HELD_OUT = 5, 3000


def train(run: Run, params: TrainParams) -> dict[str, Any]:
    from wordsight.similarity.trainer import Trainer

    models.check_new_name(run.store, "similarity", params.name, BUILT_IN)
    paths = [run.path(file) for file in params.files]
    rows = list(islice((pair for path in paths for pair in read_pairs(path, scored=True)), MAX_PAIRS + 1))
    if len(rows) > MAX_PAIRS:
        raise TooLarge(f"files: training takes at most {MAX_PAIRS:,} pairs. Give it a sample.")
    if len(rows) < MIN_PAIRS or len({pair.score for pair in rows}) < 2:
        raise BadInput(f"files: training needs {MIN_PAIRS} pairs or more, not all of one score. There are {len(rows)}.")
    pairs, given = [pair[:2] for pair in rows], np.array([pair.score for pair in rows])
    low, high = score_range(given)
    gold = (given - low) / (high - low)
    held = held_out(pairs, params.seed)

    def report(stage: str, share: float) -> None:
        run.check()
        if (stage, int(100 * share)) != (run.progress.get("stage"), run.progress.get("completed")):
            run.report(stage=stage, completed=int(100 * share), of=100)

    base = recipes.built_in(params.base, run.settings)
    trainer = Trainer(run.store, base, pairs, run.scratch, report)
    training, testing = ([trainer.pairs[at] for at in np.flatnonzero(part)] for part in (~held, held))
    recipe, head, losses = trainer.fit(training, gold[~held], params.seed)
    scores = {
        "encoder's cosine": trainer.cosines(testing),
        params.base: trainer.scores(base, {}, testing),
        params.name: trainer.scores(recipe, head, testing),
    }
    metrics = {name: _metrics(own, gold[held]) for name, own in scores.items()}
    data = {
        "files": [path.name for path in paths],
        "pairs": len(pairs),
        "held_out": len(testing),
        "score_range": [low, high],
        "digest": hashlib.sha256(orjson.dumps([pairs, given.tolist()])).hexdigest()[:16],
    }
    encoders = {view.encoder: view.revision for view in recipe.views}
    record = {
        "data": data,
        "seed": params.seed,
        "extractors": encoders,
        "curves": {"training loss": losses} if losses else {},
        "metrics": metrics,
        "recipe": recipe.model_dump(),
    }
    model = models.save(run.store, "similarity", params.name, "similarity", head, record, job_id=run.job_id)
    table = {
        "title": f"On {len(testing):,} held-out pairs of {len(pairs):,}",
        "columns": ["model", *metrics[params.name]],
        "rows": [[name, *row.values()] for name, row in metrics.items()],
    }
    notes = [
        f"Scores from {low:g} to {high:g} were taken as 0 to 1.",
        f"Use it with --model {model.reference}, or make it the default: wordsight models promote {model.reference}",
    ]
    return {"model": model.reference, "data": data, "metrics": metrics, "tables": [table], "notes": notes}


def score_range(scores: Array) -> tuple[float, float]:
    """0-1 or 0-5 if the scores lie within that, and otherwise their own least and greatest."""
    low, high = float(scores.min()), float(scores.max())
    return (0.0, 1.0 if high <= 1 else 5.0) if low >= 0 and (high <= 1 or 4 < high <= 5) else (low, high)


def held_out(pairs: Sequence[Sequence[str]], seed: int) -> Array:
    """A mask. Pairs with the same first sentence stay together, so a pair and its translation are never parted."""
    wanted = min(max(round(HELD_OUT * len(pairs)), MIN_HELD_OUT), MAX_HELD_OUT)
    random = np.random.default_rng(seed)
    numbers: dict[str, int] = {}
    groups = np.array([numbers.setdefault(first, len(numbers)) for first, _ in pairs])
    turns = random.permutation(len(numbers))[groups]
    held = turns <= np.sort(turns)[wanted - 1]
    # With only a few first sentences, whole groups would leave too little to learn from.
    return np.asarray(held if held.sum() <= 2 * wanted else random.permutation(len(pairs)) < wanted)


def _metrics(scores: Array, gold: Array) -> dict[str, float]:
    pearson, spearman = correlations(scores, gold).values()
    return {
        "Pearson": round(pearson.value, 1),
        "95% from": round(pearson.low, 1),
        "to": round(pearson.high, 1),
        "Spearman": round(spearman.value, 1),
        "mean error": round(float(np.abs(scores - gold).mean()), 3),
    }


KIND = Kind(TrainParams, finish=train, finish_queue="train")
