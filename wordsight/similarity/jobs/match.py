"""`match`: near-duplicates in one file of texts, or translations between two."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from wordsight.encoders.arrays import Array
from wordsight.errors import BadInput
from wordsight.formats.words import read_texts
from wordsight.jobs.kind import Kind
from wordsight.jobs.run import Run
from wordsight.similarity.embeddings import search_vectors
from wordsight.similarity.methods.matching import Neighbours, best_for_each, clusters
from wordsight.similarity.models import choose
from wordsight.similarity.operations import score_pairs
from wordsight.similarity.schemas import MatchParams, Pair, ScoreOptions

DUPLICATE_THRESHOLD = 0.8
COSINE_SLACK = 0.2
"""A neighbour whose cosine is this far under the threshold is not rescored."""
BEHIND_BEST = 0.1
"""Nor, between two files, is one this far behind the nearest."""

_AT_ONCE = 2048


class Texts:
    """A file's lines. A text that stands on several of them is encoded and matched once."""

    def __init__(self, path: Path) -> None:
        numbers: dict[str, int] = {}
        rows = [(line, numbers.setdefault(text, len(numbers))) for line, text in read_texts(path)]
        if not rows:
            raise BadInput(f"{path.name}: there are no texts in it")
        self.distinct = list(numbers)
        self.lines, self.numbers = np.array(rows).T
        self.first_rows = np.unique(self.numbers, return_index=True)[1]

    def entries(self) -> list[tuple[int, str]]:
        return [(line, self.distinct[number]) for line, number in zip(self.lines.tolist(), self.numbers, strict=True)]


def match(run: Run, params: MatchParams) -> dict[str, Any]:
    chosen = choose(run.store, params.model)
    encoder = chosen.pinned if chosen.recipe else "default@built-in"
    first = Texts(run.path(params.texts))
    second = Texts(run.path(params.other_texts)) if params.other_texts else first
    threshold = (DUPLICATE_THRESHOLD if second is first else 0.0) if params.threshold is None else params.threshold
    links = _candidates(run, encoder, first, second, params.neighbours, threshold - COSINE_SLACK)
    scores = _rescore(run, chosen.pinned, links, first.distinct, second.distinct)
    links, scores = links[scores >= threshold], scores[scores >= threshold]
    if second is first:
        entries = first.entries()
        links, scores = _with_repeats(first, links, scores)
    else:
        entries = first.entries() + second.entries()
        links, scores = _for_each_line(first, second, links, scores)
    cluster_of = clusters(links, len(entries)).tolist()

    pairs = (
        {"line1": entries[a][0], "line2": entries[b][0], "sentence1": entries[a][1], "sentence2": entries[b][1]}
        | {"score": score, "cluster": cluster_of[a]}
        for (a, b), score in zip(links.tolist(), scores.tolist(), strict=True)
    )
    members: list[list[dict[str, Any]]] = [[] for _ in range(max(cluster_of))]
    for row, ((line, text), cluster) in enumerate(zip(entries, cluster_of, strict=True)):
        if cluster:
            members[cluster - 1].append({"file": 1 if row < len(first.lines) else 2, "line": line, "text": text})
    return {
        "file": _save(run, "pairs.jsonl", pairs),
        "clusters_file": _save(run, "clusters.jsonl", ({"cluster": n, "texts": m} for n, m in enumerate(members, 1))),
        "model": chosen.name,
        "threshold": threshold,
        "texts": len(entries),
        "pairs": len(links),
        "clusters": len(members),
    }


def _vectors(run: Run, encoder: str, texts: list[str]) -> Array:
    parts = []
    for start in range(0, len(texts), _AT_ONCE):
        run.report(stage="encoding", completed=start, of=len(texts))
        parts.append(search_vectors(run.infer, encoder, texts[start : start + _AT_ONCE]).astype(np.float16))
    return np.concatenate(parts)


def _candidates(run: Run, encoder: str, first: Texts, second: Texts, count: int, least: float) -> Array:
    """Links between distinct texts."""
    vectors = _vectors(run, encoder, second.distinct)
    index = Neighbours(vectors)
    reach = (count + 1, least) if second is first else (count, least, BEHIND_BEST)
    queries = vectors if second is first else _vectors(run, encoder, first.distinct)
    parts = []
    for start in range(0, len(queries), _AT_ONCE):
        run.report(stage="searching", completed=start, of=len(queries))
        parts.append(index.links(queries[start : start + _AT_ONCE], *reach) + np.array([start, 0]))
    links = np.concatenate(parts)
    return np.unique(np.sort(links[links[:, 0] != links[:, 1]]), axis=0) if second is first else links


def _rescore(run: Run, model: str, links: Array, first: list[str], second: list[str]) -> Array:
    """In the order of their clusters, so that the links which share a text also share its forward pass."""
    ends = links + np.array([0, 0 if second is first else len(first)])
    order = np.argsort(clusters(ends, len(first) + len(second))[links[:, 0]], kind="stable")
    scores = np.empty(len(links))
    for start in range(0, len(links), _AT_ONCE):
        run.report(stage="rescoring", completed=start, of=len(links))
        part = order[start : start + _AT_ONCE]
        pairs: list[Pair] = [(first[a], second[b]) for a, b in links[part]]
        results = run.infer(score_pairs, ScoreOptions(model), pairs)
        scores[part] = [result.score for result in results]
    return scores


def _with_repeats(texts: Texts, links: Array, scores: Array) -> tuple[Array, Array]:
    """Links between rows, in order. A repeated text is linked to its first row only, so their number stays linear."""
    repeats = np.column_stack([texts.first_rows[texts.numbers], np.arange(len(texts.numbers))])
    repeats = repeats[repeats[:, 0] != repeats[:, 1]]
    links, scores = np.concatenate([texts.first_rows[links], repeats]), np.concatenate([scores, np.ones(len(repeats))])
    order = np.lexsort(links.T[::-1])
    return links[order], scores[order]


def _for_each_line(first: Texts, second: Texts, links: Array, scores: Array) -> tuple[Array, Array]:
    """A link from each row of the first file that has a match. The second file's rows are numbered after them."""
    kept = best_for_each(links, scores)
    link_of = np.full(len(first.distinct), -1)
    link_of[links[kept, 0]] = kept
    rows = np.flatnonzero(link_of[first.numbers] >= 0)
    own = link_of[first.numbers[rows]]
    return np.column_stack([rows, len(first.lines) + second.first_rows[links[own, 1]]]), scores[own]


def _save(run: Run, name: str, rows: Iterable[dict[str, Any]]) -> str:
    with (run.scratch / name).open("wb") as file:
        file.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
    return run.save(run.scratch / name)


KIND = Kind(MatchParams, finish=match, finish_queue="train")
