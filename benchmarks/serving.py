"""Stored vectors and cached scores over HTTP in cluster mode, against Feast's feature server on the same Redis.

    python -m benchmarks.serving [--seconds 8]

Both servers have two processes and answer JSON. `wrk` sends the load from 8 connections, over 5,000 stored vectors.
Wordsight runs twice: with default settings, and with its in-process cache off so that every read goes to Redis.
"""

import argparse
import json
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np

from benchmarks import synthetic
from benchmarks.harness import (
    Process,
    free_port,
    hardware,
    peer_environment,
    post_all,
    print_table,
    serving,
    wordsight_server,
)
from benchmarks.rig import Rig, own_servers

FEAST = "feast[redis]==0.69.0"
STORED = 5000
CONNECTIONS = 8
WRK_SCRIPT = """
local requests, sent = {}, 0
function init(arguments)
  local headers = {["Content-Type"] = "application/json", ["Authorization"] = "Bearer " .. arguments[2]}
  for body in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("POST", nil, headers, body) end
end
function request() sent = sent + 1; return requests[sent % #requests + 1] end
function done(summary, latency)
  local errors = summary.errors.status + summary.errors.timeout + summary.errors.read
  print(summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, errors)
end
"""


def measure(server: Process, port: int, path: str, bodies: list[dict], seconds: int, scratch: Path, key: str) -> dict:
    """Each body is sent once first, which warms every cache."""
    encoded = [json.dumps(body).encode() for body in bodies]
    replies = post_all(port, path, encoded, CONNECTIONS, key).replies
    (scratch / "bodies").write_bytes(b"\n".join(encoded))
    (scratch / "wrk.lua").write_text(WRK_SCRIPT)
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", scratch / "wrk.lua"]
    command += [f"http://127.0.0.1:{port}{path}", "--", scratch / "bodies", key]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate, p50, p99, errors = map(float, report.splitlines()[-1].split())
    if errors:
        raise SystemExit(f"{errors:.0f} requests to {path} failed")
    return {"rate": rate, "p50": p50, "p99": p99, "mb": server.peak_mb, "first": json.loads(replies[0])}


def wordsight(rig: Rig, batches: list[list[list[str]]], seconds: int, **variables: object) -> list[dict]:
    pairs = [{"pairs": [[f"A dog runs {number} miles.", "Un perro corre."]]} for number in range(200)]
    with wordsight_server(**rig.variables, **variables) as server:
        work = [
            ("/v1/features", [{"images": ids, "features": [synthetic.FEATURE]} for ids in each]) for each in batches
        ]
        return [
            measure(server.process, server.port, path, bodies, seconds, rig.folder, server.key)
            for path, bodies in [*work, ("/v1/similarity", pairs)]
        ]


def feast(rig: Rig, ids: list[str], batches: list[list[list[str]]], seconds: int) -> list[dict]:
    programs, repository, port = peer_environment("feast", FEAST), rig.folder / "feast", free_port()
    repository.mkdir()
    np.savez(values := repository / "values.npz", ids=ids, vectors=synthetic.vectors(list(range(STORED)), 768))
    filling = [programs / "python", "-P", Path(__file__).with_name("feast_repo.py"), repository]
    Process([*filling, rig.variables["WORDSIGHT_REDIS_URL"], values], FEAST_USAGE=False).finish()
    command = [programs / "feast", "-c", repository, "serve", "--host", "127.0.0.1", "--port", port, "--workers", 2]
    # Left to its default, Feast restarts each process every thousand requests.
    command += ["--no-access-log", "--registry_ttl_sec", 3600, "--max-requests", 0, "--max-requests-jitter", 0]
    with serving(command, port, "/health", FEAST_USAGE=False) as server:
        work = [("vector", batches[0]), ("vector", batches[1]), ("number", batches[0][:200])]
        bodies = [[{"features": [f"images:{name}"], "entities": {"image": ids}} for ids in each] for name, each in work]
        return [measure(server, port, "/get-online-features", each, seconds, rig.folder, "none") for each in bodies]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=int, default=8, help="of load for each figure")
    seconds = parser.parse_args().seconds
    if not shutil.which("wrk"):
        raise SystemExit("This benchmark needs wrk, which Debian and Homebrew have under that name.")
    ids = [synthetic.image_id(number) for number in range(STORED)]
    chance = random.Random(0)
    batches = [[[key] for key in ids], [chance.sample(ids, 50) for _ in range(100)]]
    with own_servers() as servers, Rig(servers) as rig:
        synthetic.fill(rig.store, STORED)
        runs = {
            "Wordsight": wordsight(rig, batches, seconds),
            "Wordsight, Redis only": wordsight(rig, batches, seconds, WORDSIGHT_CACHE_MEMORY_MB=0),
            "Feast": feast(rig, ids, batches, seconds),
        }
    ours = runs["Wordsight"][0]["first"]["results"][0]["features"][synthetic.FEATURE]["value"]
    theirs = runs["Feast"][0]["first"]["results"][1]["values"][0]
    print(f"{hardware()}\n\nThe servers' vectors differ by at most {np.abs(np.subtract(ours, theirs)).max():.0e}")
    rows = [
        {
            "Work": work,
            "Server": name,
            "Requests/s": f"{(found := run[index])['rate']:,.0f}",
            "Times Feast": f"{found['rate'] / runs['Feast'][index]['rate']:.1f}",
            "p50 ms": f"{found['p50']:.1f}",
            "p99 ms": f"{found['p99']:.1f}",
            "Peak MB": found["mb"],
        }
        for index, work in enumerate(["One 768-d vector", "Fifty vectors", "A cached score, or one number"])
        for name, run in runs.items()
    ]
    print_table("Serving", rows)


if __name__ == "__main__":
    main()
