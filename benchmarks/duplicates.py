"""Precision and recall of `duplicates` on altered copies of photos, beside a perceptual hash's.

    python -m benchmarks.duplicates DATA [--photos 400] [--keep FOLDER]

Both count pairs of files. The tolerances of `duplicates` were chosen on the tuning photos, and the hash's greatest
distance is chosen on them here, by F1. The figures are those of the other photos.
"""

import argparse
import io
import tempfile
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.fft import dctn

import wordsight
from benchmarks import altered_photos
from benchmarks.harness import print_table

Pairs = set[tuple[str, str]]


def perceptual_hash(data: bytes) -> np.ndarray:
    """pHash, as the ImageHash library computes it: the 64 lowest frequencies against their median."""
    with Image.open(io.BytesIO(data)) as photo:
        low = dctn(np.asarray(photo.convert("L").resize((32, 32), Image.Resampling.LANCZOS), float))[:8, :8]
    return (low > np.median(low)).ravel()


def hash_pairs(files: dict[str, bytes], distances: Iterable[int]) -> dict[int, Pairs]:
    names = sorted(files)
    hashes = np.array([perceptual_hash(files[name]) for name in names])
    apart = (hashes[:, None] != hashes).sum(axis=2)
    return {most: {(names[a], names[b]) for a, b in np.argwhere(np.triu(apart <= most, 1))} for most in distances}


def our_pairs(files: dict[str, bytes], folder: Path) -> Pairs:
    for name, data in files.items():
        (path := folder / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    with wordsight.open(folder / "home") as client:
        client.ingest(folder / "photos", features=[])
        return {pair for group in client.duplicates() for pair in combinations(sorted(group["names"]), 2)}


def family(name: str) -> str:
    return name.partition("/")[0]


def scores(found: Pairs, names: Iterable[str]) -> dict[str, float]:
    pairs = list(combinations(sorted(names), 2))
    true = {pair for pair in pairs if family(pair[0]) == family(pair[1])}
    alike = {pair for pair in pairs if family(pair[0]).replace("-0", "-1") == family(pair[1])} - true
    kinds = {
        kind: {pair for pair in true if {Path(name).stem for name in pair} == {"original", kind}}
        for kind in altered_photos.ALTERATIONS
    }
    return {
        "Precision": len(found & true) / max(len(found), 1),
        "Recall": len(found & true) / len(true),
        **{f"Recall, {kind}": len(found & own) / len(own) for kind, own in kinds.items()},
        "Lookalikes taken for copies": len(found & alike) / len(alike),
        "Precision without lookalikes": len(found & true) / max(len(found - alike), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=400, help="to tune on, and as many again to report on")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the files and the store")
    arguments = parser.parse_args()
    sources = altered_photos.split(arguments.data / "photos", arguments.photos)
    tuning, test = (dict(altered_photos.files(paths, seed)) for seed, paths in enumerate(sources.values()))

    tried = {most: scores(found, tuning) for most, found in hash_pairs(tuning, range(0, 24, 2)).items()}
    best = max(tried, key=lambda most: 1 / (1 / tried[most]["Precision"] + 1 / tried[most]["Recall"]))
    with tempfile.TemporaryDirectory() as folder:
        found = {"`duplicates`": our_pairs(test, arguments.keep or Path(folder))}
    found[f"pHash, up to {best} bits apart"] = hash_pairs(test, [best])[best]
    rows = [
        {"": method} | {name: f"{value:.3f}" for name, value in scores(pairs, test).items()}
        for method, pairs in found.items()
    ]
    print_table(f"{len(test):,} files made from {arguments.photos:,} photos", rows)


if __name__ == "__main__":
    main()
