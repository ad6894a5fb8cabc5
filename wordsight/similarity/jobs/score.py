"""`score`: stream a file of pairs through the workers, and write the results in the same order."""

from collections.abc import Iterator
from itertools import chain, repeat
from typing import Any

import orjson

from wordsight.errors import TooLarge
from wordsight.formats.pairs import read_pairs
from wordsight.jobs.kind import Item, Kind, Outcome, Step, done, failed
from wordsight.jobs.run import Run
from wordsight.similarity.models import choose
from wordsight.similarity.schemas import ScoreParams
from wordsight.similarity.service import similarity
from wordsight.store.sql import batched

PAIRS_AN_ITEM = 1000


def plan(run: Run, params: ScoreParams) -> Iterator[Item]:
    if "model" not in run.progress:
        # Settled once, so that a promotion cannot change the model halfway through the file.
        run.report(model=choose(run.store, params.model).pinned)
    for batch in batched(read_pairs(run.path(params.file)), PAIRS_AN_ITEM):
        name = f"lines {batch[0].line}-{batch[-1].line}"
        yield Item(name, [pair[:2] for pair in batch], size=len(batch))


def score(run: Run, params: ScoreParams, items: list[Item]) -> list[Outcome]:
    scorer = params.model_copy(update={"model": run.progress["model"]})
    outcomes = []
    for item in items:
        try:
            outcomes.append(done(similarity(run.store, run.infer, scorer, item.data)["results"]))
        except TooLarge as error:
            outcomes.append(failed("too large", str(error)))
    return outcomes


def write(run: Run, params: ScoreParams) -> dict[str, Any]:
    unscored = {"score": None, "error": "Its batch failed; see the job's failed items."}
    results = chain.from_iterable(
        data if status == "done" else repeat(unscored, len(data)) for _, status, data in run.results()
    )
    path = run.scratch / "scores.jsonl"
    with path.open("wb") as file:
        for pair, result in zip(read_pairs(run.path(params.file)), results, strict=True):
            row = {"sentence1": pair.first, "sentence2": pair.second, **result}
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
    return {"file": run.save(path), "model": run.progress["model"]}


KIND = Kind(ScoreParams, plan, [Step("extract", score)], chunk_size=1, finish=write)
