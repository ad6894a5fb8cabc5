"""How fast and how right `/v1/search` is on a large collection, with and without conditions.

    python -m benchmarks.search [--rows 1000000] [--keep FOLDER] [--only sizes,fill,truth,index,measure]

FOLDER keeps the store and the true neighbours between runs. The vectors are synthetic, shaped like an image encoder's:
all share one direction, they fall into topics and subtopics of very unequal sizes, and a few directions hold most of
their variance. Queries are drawn like the rows but are not stored; "far" ones lie apart from all rows, as texts do.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from timeit import timeit

import numpy as np
import orjson

from benchmarks import synthetic
from benchmarks.harness import WORDSIGHT, Process, hardware, print_table, wordsight_server
from wordsight.encoders.arrays import unit
from wordsight.settings import Settings
from wordsight.store.sql import batched
from wordsight.store.store import open_store
from wordsight.store.vector_index import VectorIndex

DIMENSIONS, TOPICS, SUBTOPICS = 768, 50, 5000
QUERIES, LIMIT = 100, 10


@cache
def _shape() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The scale of each direction, the centres of the subtopics, their shares of the rows, and the offset of texts."""
    chance = np.random.default_rng(0)
    scales = unit(chance.permutation(np.arange(1, DIMENSIONS + 1) ** -0.35))
    shared, offset = unit(chance.standard_normal((2, DIMENSIONS)))
    topics, subtopics = (chance.standard_normal((count, DIMENSIONS)) * scales for count in (TOPICS, SUBTOPICS))
    centres = 0.7 * shared + 0.4 * topics[np.arange(SUBTOPICS) % TOPICS] + 0.4 * subtopics
    shares = np.arange(1, SUBTOPICS + 1) ** -0.8
    return scales, centres.astype(np.float32), shares / shares.sum(), offset


@cache
def _subtopics() -> np.ndarray:
    return np.random.default_rng(1).choice(SUBTOPICS, 5_000_000, p=_shape()[2])


def clustered(numbers: list[int], dimensions: int = DIMENSIONS) -> np.ndarray:
    scales, centres, _, _ = _shape()
    noise = np.random.default_rng([2, numbers[0]]).standard_normal((len(numbers), dimensions), np.float32)
    return unit(centres[_subtopics()[numbers]] + 0.45 * noise * scales)


def cells(number: int) -> dict[str, object]:
    """The category follows the topic, so that a condition on it rules out a query's nearest rows."""
    topic = _subtopics()[number] % TOPICS
    return {"category": f"c{topic}", "price": number * 7919 % 100_000 / 100, "brand": f"b{number % 9973}"}


def queries(far: bool) -> np.ndarray:
    near = clustered(list(range(4_900_000, 4_900_000 + QUERIES)))
    return unit(near + 2 * _shape()[3] + synthetic.vectors([1] * QUERIES, DIMENSIONS)) if far else near


Condition = Callable[[int], list[tuple[str, str, object]]]
CASES: dict[str, tuple[bool, Condition]] = {
    "No condition": (False, lambda _: []),
    "No condition, far queries": (True, lambda _: []),
    "`price<` (about half of the rows)": (False, lambda n: [("price", "<", 450 + n)]),
    "`price<` (about 5%), far queries": (True, lambda n: [("price", "<", 45 + n / 10)]),
    "`category=` (2%, another topic's)": (False, lambda n: [("category", "=", f"c{n % TOPICS}")]),
    "`category!=` (98%)": (False, lambda n: [("category", "!=", f"c{n % TOPICS}")]),
    "`category=` and `price<` (0.2%)": (False, lambda n: [("category", "=", f"c{n % TOPICS}"), ("price", "<", 100)]),
    "`brand=` (0.01%)": (False, lambda n: [("brand", "=", f"b{n}")]),
}
"""Whether the queries are far, and the conditions of the nth. Each query has other values, so none can be cached."""


def sizes(_folder: Path, _rows: int) -> None:
    """The index alone, to show where an exact search stops being quick."""
    indexes, table = {"Exact": VectorIndex(10**9), "Approximate": VectorIndex(0)}, []
    for numbers in batched(range(200_000), 25_000):
        for held in indexes.values():
            held.add(np.array(numbers), clustered(numbers))
        if (size := numbers[-1] + 1) in (25_000, 50_000, 100_000, 200_000):
            row = {"Rows": f"{size:,}"}
            for name, held in indexes.items():
                taken = [timeit(partial(held.nearest, query, LIMIT), number=1) for query in queries(far=False)[:21]]
                row[name] = f"{1000 * statistics.median(taken):.1f} ms, {held.size_bytes >> 20} MB"
            table.append(row)
    print_table("One search of the index alone, median", table)


def fill(folder: Path, rows: int) -> None:
    with closing(open_store(Settings(home=folder / "home"))) as store:
        synthetic.fill(store, rows, DIMENSIONS, clustered, cells)


def truth(folder: Path, rows: int) -> None:
    """By comparing with every row in full precision."""
    asked = np.concatenate([queries(far=False), queries(far=True)])
    cosines = np.hstack([asked @ clustered(numbers).T for numbers in batched(range(rows), 10_000)])
    table = {name: np.array([cells(number)[name] for number in range(rows)]) for name in cells(0)}
    tests = {"<": np.less, "=": np.equal, "!=": np.not_equal}

    def nearest(row: np.ndarray, conditions: list[tuple[str, str, object]]) -> list[str]:
        for name, test, value in conditions:
            row = np.where(tests[test](table[name], value), row, -2)
        return [f"{number}.jpg" for number in np.argpartition(-row, LIMIT)[:LIMIT] if row[number] > -2]

    found = {
        case: [nearest(cosines[far * QUERIES + n], conditions(n)) for n in range(QUERIES)]
        for case, (far, conditions) in CASES.items()
    }
    (folder / "truth.json").write_bytes(orjson.dumps(found))


def index(folder: Path, _rows: int) -> None:
    before, process = os.times(), Process([*WORDSIGHT, "index"], WORDSIGHT_HOME=folder / "home")
    seconds, used = process.finish(), os.times()
    processor = used.children_user + used.children_system - before.children_user - before.children_system
    print(f"`wordsight index`: {seconds:.0f} s, {processor:.0f} s of the processor, {process.peak_mb:,} MB")


def measure(folder: Path, rows: int) -> None:
    expected, table = orjson.loads((folder / "truth.json").read_bytes()), []
    with wordsight_server(WORDSIGHT_HOME=folder / "home") as server:

        def search(vector: np.ndarray, conditions: list[tuple[str, str, object]]) -> tuple[float, set[str]]:
            where = ["".join(map(str, condition)) for condition in conditions]
            body = {"vector": vector.tolist(), "collection": synthetic.COLLECTION, "where": where, "limit": LIMIT}
            started = time.perf_counter()
            hits = server.http.post("/v1/search", json=body).raise_for_status().json()["results"]
            return 1000 * (time.perf_counter() - started), {hit["name"] for hit in hits}

        for case, (far, conditions) in CASES.items():
            taken, found = zip(*(search(vector, conditions(n)) for n, vector in enumerate(queries(far))), strict=True)
            right = sum(len(names.intersection(true)) for names, true in zip(found, expected[case], strict=True))
            row = {"Search": case, "First": f"{taken[0]:,.0f} ms", "Median": f"{statistics.median(taken):.1f} ms"}
            row["95th percentile"] = f"{np.percentile(taken, 95):.1f} ms"
            table.append(row | {"Recall@10": f"{right / sum(map(len, expected[case])):.3f}"})
    print_table(f"{rows:,} rows. All the server's processes took {server.process.peak_mb:,} MB at most", table)


def main() -> None:
    stages = {stage.__name__: stage for stage in (sizes, fill, truth, index, measure)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", default=",".join(stages), help="the stages to run, with commas")
    arguments = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only.split(","):
            stages[name](arguments.keep or Path(scratch), arguments.rows)


if __name__ == "__main__":
    main()
