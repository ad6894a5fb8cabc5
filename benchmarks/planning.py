"""Peak memory of a process that plans `ingest` for a long URL list, and for a large COCO file.

    python -m benchmarks.planning [--rows 1000000] [--coco-mb 450]

The inputs are generated. Only the plan runs, into an embedded store, so nothing is downloaded.
"""

import argparse
import json
import multiprocessing
import random
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

# The proportions of COCO's instances_train2017.json.
IMAGES_PER_MB = 263
OBJECTS_PER_MB = 1911


def write_urls(path: Path, rows: int) -> None:
    with path.open("w") as file:
        file.write("id,url,license\n")
        file.writelines(f"{n},https://host{n % 500}.invalid/photos/{n:012}.jpg,CC BY 4.0\n" for n in range(rows))


def write_coco(path: Path, megabytes: int) -> None:
    rng = random.Random(0)
    images = [
        {"id": n, "file_name": f"{n:012}.jpg", "coco_url": f"http://images.cocodataset.org/train2017/{n:012}.jpg"}
        | {"license": 1, "width": 640, "height": 480, "flickr_url": f"http://flickr.invalid/{n}_z.jpg"}
        for n in range(IMAGES_PER_MB * megabytes)
    ]
    points = 1_000_000 // OBJECTS_PER_MB // 10
    outlines = [json.dumps([[round(rng.uniform(0, 640), 2) for _ in range(points)]]) for _ in range(1000)]
    with path.open("w") as file:
        file.write(
            f'{{"licenses": [{{"id": 1, "name": "CC BY 2.0"}}], "images": {json.dumps(images)}, "annotations": ['
        )
        written, comma = file.tell(), ""
        while written < megabytes * 1_000_000:
            written += file.write(
                f'{comma}{{"segmentation": {rng.choice(outlines)}, "area": {rng.random() * 9999}, "iscrowd": 0, '
                f'"image_id": {rng.randrange(len(images))}, "bbox": [1.5, 2.5, 30.25, 40.25], '
                f'"category_id": {rng.randrange(80)}, "id": {written}}}'
            )
            comma = ", "
        file.write(f'], "categories": {json.dumps([{"id": n, "name": f"thing {n}"} for n in range(80)])}}}')


def plan(source: Path) -> tuple[int, float, float]:
    """Items planned, peak megabytes and CPU seconds, with all that the command line loads."""
    from wordsight.jobs.dispatch import next_chunk
    from wordsight.jobs.engine import step
    from wordsight.settings import Settings
    from wordsight_cli.local import LocalClient

    embedded = dict.fromkeys(("database_url", "redis_url", "cache_url", "s3_endpoint"))
    with LocalClient(Settings(home=source.with_suffix(".home"), **embedded)) as client:
        job_id = client.submit("ingest", {"source": str(source), "features": []})["id"]
        step(client.store, next_chunk(client.store, "fetch", [job_id]))
        job = client.job(job_id)
    if not job["planned"]:
        raise RuntimeError(job["error"])
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return job["counts"]["total"], peak_mb, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--coco-mb", type=int, default=450)
    arguments = parser.parse_args()
    print("| Source | File, MB | Items | Peak memory, MB | CPU seconds |\n|---|---|---|---|---|")
    for name, write, size in [("urls.csv", write_urls, arguments.rows), ("coco.json", write_coco, arguments.coco_mb)]:
        # A process for each task, so that no peak is inherited.
        fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
        with tempfile.TemporaryDirectory() as scratch, fresh:
            fresh.submit(write, source := Path(scratch, name), size).result()
            items, peak_mb, cpu_s = fresh.submit(plan, source).result()
            print(
                f"| {name} | {source.stat().st_size / 1e6:.0f} | {items:,} | {peak_mb:.0f} | {cpu_s:.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
