"""How often `match` finds a translation, beside the encoder's cosine; and its search at 100,000 texts.

python -m benchmarks.similarity_match DATA
"""

import argparse
import json
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from wordsight.formats.pairs import read_pairs
from wordsight.similarity.methods.matching import Neighbours
from wordsight_cli.local import LocalClient


def translations(client, data, folder):
    """The second sentences of the English and Spanish dev files translate each other."""
    sides = ([pair.second for pair in read_pairs(data / f"sts/stsb-dev.en-{lang}.tsv")] for lang in ("en", "es"))
    right = set(zip(*sides, strict=True))
    english, spanish = (sorted(set(side)) for side in zip(*right, strict=True))
    right |= {pair[::-1] for pair in right}
    for label, ours, theirs in (("English to Spanish", english, spanish), ("Spanish to English", spanish, english)):
        for name, texts in (("texts", ours), ("other_texts", theirs)):
            (folder / f"{name}.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        job = client.run("match", {name: str(folder / f"{name}.jsonl") for name in ("texts", "other_texts")})
        client.download(job["result"]["file"], folder / "pairs.jsonl")
        found = map(json.loads, (folder / "pairs.jsonl").read_bytes().splitlines())
        matched = sum((pair["sentence1"], pair["sentence2"]) in right for pair in found)
        nearest = (client.embeddings(ours) @ client.embeddings(theirs).T).argmax(axis=1)
        by_cosine = sum((text, theirs[at]) in right for text, at in zip(ours, nearest, strict=True))
        print(f"{label}, {len(ours):,} texts: match {matched / len(ours):.1%}, cosine {by_cosine / len(ours):.1%}")


def search_at_scale(size=100_000, dim=384):
    """Random vectors have no structure for an index to use, so this is its worst case. Each has a twin at 0.85."""
    random = np.random.default_rng(0)
    vectors = np.empty((size, dim), np.float16)
    for start in range(0, size, 2000):
        own, noise = random.normal(size=(2, 1000, dim))
        block = np.stack([own, 0.85 * own + 0.527 * noise], axis=1).reshape(-1, dim)
        vectors[start : start + 2000] = block / np.linalg.norm(block, axis=1, keepdims=True)
    started = time.process_time()
    index = Neighbours(vectors)
    found = sum(len(index.links(vectors[start : start + 2000], 11, 0.6)) - 2000 for start in range(0, size, 2000))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(
        f"{size:,} vectors: {found / size:.1%} of twins found, {time.process_time() - started:.0f} CPU s, {peak_mb} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    search_at_scale()
    with LocalClient() as client, tempfile.TemporaryDirectory() as folder:
        translations(client, data, Path(folder))


if __name__ == "__main__":
    main()
