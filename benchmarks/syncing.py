"""`ingest --sync` of a folder, and of its table, in which nothing has changed. Embedded mode, the whole command.

    python -m benchmarks.syncing [--files 100000] [--folder KEPT]

The files are tiny and all different. Each has a made-up vector of the default features, whose presence is checked.
"""

import argparse
import io
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import WORDSIGHT, Process, hardware, print_table
from wordsight.images import catalogue, extraction
from wordsight.images.schemas import Selection
from wordsight.settings import Settings
from wordsight.store import features
from wordsight.store.store import open_store

SOURCES = {"A folder": "photos", "A table with an id and two columns": "catalogue.csv"}


def ingest(folder: Path, source: str, *options: str) -> Process:
    command = [*WORDSIGHT, "ingest", folder / source, "--collection", source, *options]
    return Process(command, WORDSIGHT_HOME=folder / "home")


def prepare(folder: Path, count: int) -> None:
    lines = ["id,path,price,colour"]
    for number in range(count):
        (path := folder / f"photos/{number // 1000}/{number}.bmp").parent.mkdir(parents=True, exist_ok=True)
        Image.frombytes("L", (4, 1), number.to_bytes(4)).convert("RGB").save(file := io.BytesIO(), "BMP")
        path.write_bytes(file.getvalue())
        lines.append(f"SKU-{number},{path.relative_to(folder)},{number % 997 / 10},colour {number % 12}")
    (folder / "catalogue.csv").write_text("\n".join(lines))
    for source in SOURCES.values():
        ingest(folder, source, "--features", "none").finish()
    with closing(open_store(Settings(home=folder / "home"))) as store:
        for version in extraction.targets(store, store.settings.default_features):
            for page in catalogue.pages(store, catalogue.selected(store, Selection(collection="photos"))):
                features.put(store, version, {row.image_id: np.zeros(1, np.float32) for row in page})
    (folder / "ready").touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--folder", type=Path, help="where to keep the files and their store, for the next run")
    arguments = parser.parse_args()
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        if not (folder / "ready").exists():
            prepare(folder, arguments.files)
        rows = []
        for name, source in SOURCES.items():
            process = ingest(folder, source, "--sync")
            rows.append({"Source": name, "Seconds": f"{process.finish():.1f}", "Peak MB": process.peak_mb})
    print_table(f"Syncing {arguments.files:,} unchanged files", rows)


if __name__ == "__main__":
    main()
