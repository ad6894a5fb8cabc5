"""A long mixed load on a cluster, with backfills running and models being promoted.

    python -m benchmarks.endurance [--minutes 20]

It counts replies by status, checks after each promotion that no process gives the old score, and samples the memory
of `serve`. It exits with 1 on any 5xx or stale score.
"""

import argparse
import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import httpx2

from benchmarks.harness import Process, hardware, print_table, wordsight_server
from benchmarks.rig import Rig, own_servers, picture

PAIR = ["A man is playing a guitar.", "Una mujer toca el violín."]
MODELS = ("accurate", "default@built-in")
WORDS = ("stock", "stack", "stook", "store", "shore", "menu", "mend", "exit", "edit", "pizza", "plaza", "hotel")


class Traffic:
    def __init__(self, http: httpx2.Client, image_ids: list[str]) -> None:
        self.http, self.image_ids = http, image_ids
        self.statuses: Counter[int] = Counter()
        self.tally: Counter[str] = Counter()
        self.chance, self.fresh, self._counting = random.Random(0), itertools.count(10_000), threading.Lock()

    def post(self, path: str, body: dict | None = None, **more: object) -> dict:
        reply = self.http.post(path, json=body, **more)
        with self._counting:
            self.statuses[reply.status_code] += 1
        return reply.json()

    def score(self, **options: str) -> float:
        return self.post("/v1/similarity", {"pairs": [PAIR], **options})["results"][0]["score"]

    def cached(self) -> None:
        self.score()
        self.post("/v1/features", {"images": self.chance.sample(self.image_ids, 5), "features": ["resnet50"]})

    def uncached(self) -> None:
        self.post("/v1/similarity", {"pairs": [[f"Room {next(self.fresh)} is free.", PAIR[1]]]})
        candidates = [{"text": word, "score": self.chance.random()} for word in self.chance.sample(WORDS, 4)]
        self.post("/v1/rerank", {"items": [{"candidates": candidates, "context": {"places": ["restaurant"]}}]})

    def backfill(self) -> None:
        for _ in range(8):
            self.post("/v1/images", content=picture(next(self.fresh)))
        job = self.post("/v1/jobs", {"kind": "backfill", "params": {"features": ["resnet50"]}})
        while job["status"] in ("queued", "running"):
            time.sleep(0.5)
            job = self.http.get(f"/v1/jobs/{job['id']}").raise_for_status().json()
        self.tally[f"Backfills {job['status']}"] += 1

    def promote(self) -> None:
        model = MODELS[self.tally["Promotions"] % 2]
        expected = self.score(model=model)
        self.post(f"/v1/models/{model}/promote", {"task": "similarity"})
        self.tally["Promotions"] += 1
        # Each on a new connection, so that they reach every web process.
        asked = (self.post("/v1/similarity", {"pairs": [PAIR]}, headers={"Connection": "close"}) for _ in range(10))
        self.tally["Stale scores"] += sum(reply["results"][0]["score"] != expected for reply in asked)


def memory_mb(server: Process) -> int:
    return sum(each.memory_full_info().pss for each in (server.child, *server.child.children(recursive=True))) >> 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=20)
    seconds = parser.parse_args().minutes * 60
    with own_servers() as servers, Rig(servers) as rig:
        rig.add_workers(1)
        with wordsight_server(**rig.variables) as server:
            traffic = Traffic(server.http, rig.add_pictures(100))
            deadline = time.monotonic() + seconds

            def repeat(action: Callable[[], None], pause_s: float) -> None:
                while time.monotonic() < deadline:
                    action()
                    time.sleep(pause_s)

            mix = [(traffic.cached, 0.1)] * 4 + [(traffic.uncached, 1), (traffic.backfill, 10), (traffic.promote, 10)]
            memory = {}
            with ThreadPoolExecutor(len(mix)) as pool:
                loops = [pool.submit(repeat, *each) for each in mix]
                for fifth in range(1, 6):
                    time.sleep(seconds / 5)
                    memory[f"MB at {seconds * fifth / 300:g} min"] = memory_mb(server.process)
            for loop in loops:
                loop.result()
    print(hardware())
    replies = {f"{status} replies": f"{count:,}" for status, count in sorted(traffic.statuses.items())}
    print_table("Endurance", [replies | dict(traffic.tally) | memory])
    raise SystemExit(bool(traffic.tally["Stale scores"] or max(traffic.statuses) >= 500))


if __name__ == "__main__":
    main()
