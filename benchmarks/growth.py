"""How look-ups, pages and bulk work grow with the store. Embedded mode, default settings.

    python -m benchmarks.growth [--sizes 100000,1000000] [--dimensions 64]

The vectors are random. The pairs file repeats 500 pairs, so its time is that of the job and not of the model.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2

from benchmarks import synthetic
from benchmarks.harness import WORDSIGHT, Process, hardware, median_ms, print_columns, wordsight_server
from wordsight.settings import Settings
from wordsight.store import keys
from wordsight.store.store import open_store
from wordsight_web.admin.links import sign_in_link


@contextmanager
def served_store(home: Path, size: int, dimensions: int) -> Iterator[httpx2.Client]:
    """A client that holds an admin key and is signed in to the dashboard."""
    with closing(open_store(Settings(home=home))) as store:
        synthetic.fill(store, size, dimensions)
        link = sign_in_link(store, keys.FROM_SETTINGS)
    with wordsight_server(WORDSIGHT_HOME=home) as server:
        server.http.get(link)
        yield server.http


def command(home: Path, *arguments: object) -> str:
    process = Process([*WORDSIGHT, *arguments], WORDSIGHT_HOME=home)
    return f"{process.finish():.1f} s, {process.peak_mb} MB"


def measure(folder: Path, size: int, dimensions: int) -> dict[str, str]:
    home, chance = folder / "home", random.Random(0)

    def any_image() -> str:
        return synthetic.image_id(chance.randrange(size))

    with served_store(home, size, dimensions) as http:
        body = {"features": [synthetic.FEATURE]}
        found = {
            "One vector, uncached": median_ms(lambda: http.post("/v1/features", json=body | {"images": [any_image()]})),
            "One image's record": median_ms(lambda: http.get(f"/v1/images/{any_image()}")),
            "A page of images": median_ms(lambda: http.get("/v1/images", params={"cursor": chance.randrange(size)})),
            "Dashboard overview": median_ms(lambda: http.get("/admin/")),
            "`/v1/collections`": median_ms(lambda: http.get("/v1/collections")),
            "Dashboard gallery": median_ms(lambda: http.get("/admin/images")),
        }
    with (pairs := folder / "pairs.tsv").open("w") as file:
        file.write("sentence1\tsentence2\n")
        file.writelines(f"A dog runs {line % 500} miles.\tUn perro corre.\n" for line in range(size))
    return found | {
        "`backfill` with nothing missing": command(home, "backfill", "--features", synthetic.FEATURE),
        "`export`": command(home, "export", folder / "out.parquet", "--features", synthetic.FEATURE),
        "`compact`": command(home, "compact"),
        "`similarity --file`": command(home, "similarity", "--file", pairs, "--json"),
        "`similarity --file --output`": command(home, "similarity", "--file", pairs, "--output", folder / "out.jsonl"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", default="100000,1000000", help="images and pairs, with commas")
    parser.add_argument("--dimensions", type=int, default=64)
    arguments = parser.parse_args()
    print(hardware())
    columns = {}
    for size in map(int, arguments.sizes.split(",")):
        with tempfile.TemporaryDirectory() as folder:
            columns[f"{size:,}"] = measure(Path(folder), size, arguments.dimensions)
    print_columns("Growth", columns)


if __name__ == "__main__":
    main()
