"""Similarity models against gold scores."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import numpy as np
from pydantic import Field

from wordsight.encoders.arrays import Array
from wordsight.errors import BadInput
from wordsight.formats.pairs import read_pairs
from wordsight.jobs.run import Run
from wordsight.schemas.base import Lang, Name, Schema
from wordsight.schemas.jobs import Input
from wordsight.similarity.embeddings import sentence_vectors
from wordsight.similarity.methods.correlation import correlations
from wordsight.similarity.models import choose
from wordsight.similarity.schemas import Scorer
from wordsight.similarity.service import similarity
from wordsight.store.sql import batched

MEASURES = ("pearson", "spearman")
_POINTS_DRAWN = 3000


class Params(Schema):
    task: Literal["similarity"]
    files: list[Input] = Field(min_length=1, max_length=32)
    """Scored pairs."""
    models: list[Name] = Field(default=["default"], min_length=1, max_length=32)
    """Also `cosine:MODEL`, the plain cosine of that model's encoder; `cosine` alone is that of `default`."""
    langs: tuple[Lang, Lang] | None = None
    plot: Literal["png", "svg", "pdf"] | None = None
    """Draw scores against gold scores. The plot is the job's `file`."""


def evaluate(run: Run, params: Params) -> dict[str, Any]:
    paths = [run.path(file) for file in params.files]
    golds = [_gold(path) for path in paths]
    pinned = {model: choose(run.store, _behind_cosine(model) or model).pinned for model in params.models}
    run.report(stage="scoring", completed=0, of=len(pinned) * sum(map(len, golds)))
    results: list[dict[str, Any]] = []
    points = []
    for model, reference in pinned.items():
        for path, gold in zip(paths, golds, strict=True):
            scores, seen = _scores(run, path, Scorer(model=reference, langs=params.langs), bool(_behind_cosine(model)))
            result = {"model": model, "file": path.name, "pairs": len(gold), "words_with_images": seen}
            for name, (value, *interval) in correlations(scores, gold).items():
                result |= {name: value, f"{name}_interval": interval}
            results.append(result)
            points.append(np.array([gold, scores])[:, :: 1 + len(gold) // _POINTS_DRAWN])
    means = {
        model: {name: round(fmean(r[name] for r in results if r["model"] == model), 2) for name in MEASURES}
        for model in pinned
    }
    report = {
        "task": "similarity",
        "models": pinned,
        "results": results,
        "means": means,
        "tables": [_table(results, means)],
    }
    if params.plot:
        plot = run.scratch / f"similarity.{params.plot}"
        _draw(results, points, len(paths), plot)
        report["file"] = run.save(plot)
    return report


def _behind_cosine(model: str) -> str | None:
    kind, _, name = model.partition(":")
    return name or "default" if kind == "cosine" else None


def _gold(path: Path) -> Array:
    gold = np.fromiter((pair.score for pair in read_pairs(path, scored=True)), float)
    if len(set(gold)) < 2:
        raise BadInput(f"{path.name}: a correlation needs at least two pairs with different scores")
    return gold


def _scores(run: Run, path: Path, scorer: Scorer, cosine: bool) -> tuple[Array, float | None]:
    """Each pair's score, and the mean share of words that had images, if the model reports it."""
    scores: list[float] = []
    seen: list[float] = []
    for batch in batched((pair[:2] for pair in read_pairs(path, scored=True)), 500):
        if cosine:
            vectors = sentence_vectors(run.infer, scorer.model, [text for pair in batch for text in pair])
            scores += (vectors[::2] * vectors[1::2]).sum(axis=1).tolist()
        else:
            results = similarity(run.store, run.infer, scorer, batch)["results"]
            scores += [result["score"] for result in results]
            seen += [result["coverage"]["images"] for result in results if "coverage" in result]
        run.report(completed=run.progress["completed"] + len(batch))
    return np.array(scores), round(fmean(seen), 3) if seen else None


def _table(results: Sequence[dict[str, Any]], means: dict[str, dict[str, float]]) -> dict[str, Any]:
    rows: list[list[Any]] = []
    for model, mean in means.items():
        own = [result for result in results if result["model"] == model]
        for result in own:
            cells = [(f"{result[m]:.1f}", "{:.1f} to {:.1f}".format(*result[f"{m}_interval"])) for m in MEASURES]
            seen = "" if result["words_with_images"] is None else f"{result['words_with_images']:.0%}"
            rows.append([model, result["file"], result["pairs"], *cells[0], *cells[1], seen])
        if len(own) > 1:
            rows.append([model, "mean", "", f"{mean['pearson']:.1f}", "", f"{mean['spearman']:.1f}", "", ""])
    columns = ["model", "file", "pairs", "Pearson", "95% interval", "Spearman", "95% interval", "words with images"]
    width = len(columns) if any(row[-1] for row in rows) else -1
    return {
        "title": "Correlation with gold scores, x100",
        "columns": columns[:width],
        "rows": [r[:width] for r in rows],
    }


def _draw(results: Sequence[dict[str, Any]], points: Sequence[Array], columns: int, path: Path) -> None:
    """A panel for each model and file."""
    from matplotlib.figure import Figure

    rows = len(results) // columns
    figure = Figure(figsize=(3.6 * columns, 3.2 * rows), layout="constrained")
    for axes, result, (gold, scores) in zip(
        figure.subplots(rows, columns, squeeze=False).flat, results, points, strict=True
    ):
        axes.scatter(gold, scores, s=6, alpha=0.35, linewidths=0)
        title = f"{result['file']}\n{result['model']}: Pearson {result['pearson']:.1f}"
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.set(xlabel="gold score", ylabel="score")
    figure.savefig(path, dpi=110)
