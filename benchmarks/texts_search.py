"""100,000 stored texts: how often `texts search` finds the right row, how fast, and what a whole `match` costs.

python -m benchmarks.texts_search DATA [add] [accuracy] [speed] [match]

`add` fills the collection `benchmark` of the store in WORDSIGHT_HOME, and the next two search it.
"""

import argparse
import json
import random
import resource
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from wordsight.formats.pairs import read_pairs
from wordsight.inference.operations import in_process
from wordsight.texts import vectors
from wordsight_cli.local import LocalClient

SIZE = 100_000
NAME = "benchmark"


def queries(data):
    """For each kind, texts with the rows that are right for them: second sentences of the English dev file."""
    english = list(read_pairs(data / "sts/stsb-dev.en-en.tsv"))
    rows = {pair.second for pair in english}
    kinds = {"paraphrase": [(pair.first, pair.second) for pair in english if pair.score >= 4]}
    for lang in ("es", "de"):
        other = read_pairs(data / f"sts/stsb-dev.en-{lang}.tsv")
        kinds[lang] = [(theirs.second, ours.second) for ours, theirs in zip(english, other, strict=True)]
    right = {kind: {} for kind in kinds}
    for kind, pairs in kinds.items():
        for query, row in pairs:
            if query not in rows:
                right[kind].setdefault(query, set()).add(row)
    return sorted(rows), right


def corpus(data):
    """The right rows, every other sentence of the similarity sets, and halves of those joined at random."""
    rows, right = queries(data)
    asked = {query for kind in right.values() for query in kind}
    files = sorted([*data.glob("sts/stsb-train.*.tsv"), *data.glob("sts/genres/*.tsv")])
    real = list(dict.fromkeys(text for path in files for pair in read_pairs(path) for text in pair[:2]))
    texts = dict.fromkeys(text for text in [*rows, *real] if text not in asked)
    words, chance, count = [text.split() for text in real if text.count(" ") > 4], random.Random(0), len(texts)
    while len(texts) < SIZE:
        one, other = chance.sample(words, 2)
        texts[" ".join(one[: len(one) // 2] + other[len(other) // 2 :])] = None
    print(f"{count:,} real sentences and {SIZE - count:,} spliced ones")
    return list(texts)


@contextmanager
def table(data):
    with tempfile.TemporaryDirectory() as folder:
        rows = ({"id": at, "text": text, "group": at % 1000} for at, text in enumerate(corpus(data)))
        (path := Path(folder, "texts.jsonl")).write_text("".join(json.dumps(row) + "\n" for row in rows))
        yield str(path)


def timed(client, kind, params):
    wall, cpu = time.monotonic(), time.process_time()
    result = client.run(kind, params)["result"]
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{kind}: {time.monotonic() - wall:.0f} s, {time.process_time() - cpu:.0f} CPU s, {peak_mb} MB; {result}")


def add(client, data):
    with table(data) as path:
        timed(client, "add-texts", {"table": path, "collection": NAME})


def match(client, data):
    with table(data) as path:
        timed(client, "match", {"texts": path})


def accuracy(client, data, most=500):
    texts = [row["text"] for row in client.texts(NAME)][::-1]
    matrix = vectors.stored(client.store, in_process(client.store), texts)
    for kind, right in queries(data)[1].items():
        asked = random.Random(0).sample(sorted(right), min(most, len(right)))
        found = sum(client.search_texts(query, NAME, limit=1)[0]["text"] in right[query] for query in asked)
        nearest = (client.embeddings(asked) @ matrix.T).argmax(axis=1)
        by_cosine = sum(texts[at] in right[query] for query, at in zip(asked, nearest, strict=True))
        print(f"{kind}, {len(asked)} queries: search {found / len(asked):.1%}, cosine {by_cosine / len(asked):.1%}")


def speed(client, data):
    """No query is asked twice, so no score comes from the cache."""
    asked = iter(random.Random(0).sample(sorted(queries(data)[1]["es"]), 400))
    for label, where, count in [
        ("first", [], 1),
        ("no filter", [], 100),
        ("a tenth of the rows", ["group<100"], 50),
        ("a thousandth of the rows", ["group=7"], 50),
    ]:
        taken = []
        for _ in range(count):
            started = time.perf_counter()
            client.search_texts(next(asked), NAME, where=where)
            taken.append(1000 * (time.perf_counter() - started))
        print(f"{label}: median {np.median(taken):.0f} ms, 95th percentile {np.percentile(taken, 95):.0f} ms")


def main():
    parts = {part.__name__: part for part in (add, accuracy, speed, match)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with LocalClient() as client:
        for name in arguments.parts:
            parts[name](client, arguments.data)


if __name__ == "__main__":
    main()
