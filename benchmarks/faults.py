"""A backfill on two workers, disturbed in each of six ways and compared with an undisturbed one.

Run as `python -m benchmarks.faults`. The tests run the same faults on fewer images, with short leases.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import NamedTuple

import click
import numpy as np
import orjson
import psycopg2
from sqlalchemy import column, func, select, table

from benchmarks.rig import Rig, own_servers, tiny_model, until
from wordsight.jobs.kind import QUEUES
from wordsight.store.tables import chunks
from wordsight_workers.app import KEY_PREFIX

FEATURE = "small"


def stop_s3(rig: Rig, let_go: Callable[[], None]) -> None:
    """For as long as a lease lasts, which by default is 30 seconds."""
    rig.servers.s3.kill()
    let_go()
    time.sleep(rig.store.settings.lease_s)
    rig.servers.s3.start()


def crash_postgres(rig: Rig, _: Callable[[], None]) -> None:
    rig.servers.postgres.kill()
    rig.servers.postgres.start()


FAULTS: dict[str, Callable[[Rig, Callable[[], None]], object]] = {
    "none": lambda *_: None,
    "worker-killed": lambda rig, _: os.kill(rig.workers[0].pid, signal.SIGKILL),
    "redis-flushed": lambda rig, _: rig.servers.redis.flush(),
    "redis-restarted": lambda rig, _: rig.servers.redis.restart(),
    "postgres-restarted": crash_postgres,
    "s3-away": stop_s3,
    "delivered-twice": lambda *_: None,
}


class Result(NamedTuple):
    job: dict
    vectors: dict[str, np.ndarray]
    resumed_s: float
    """From the fault's end until the interrupted chunks, and one that had not begun, were all stored."""
    duplicates: int


@contextmanager
def delivering_twice(rig: Rig) -> Iterator[set[str]]:
    """Watch Redis, and push an exact copy of every message. Gives the ids of those copied."""
    copied: set[str] = set()
    pushes = tuple(f"LPUSH {KEY_PREFIX}{queue} " for queue in QUEUES)

    def copy() -> None:
        while (command := monitor.next_command()["command"]) != "ECHO enough":
            if command.startswith(pushes):
                _, queue, message = command.split(" ", 2)
                if (task_id := orjson.loads(message)["headers"]["id"]) not in copied:
                    copied.add(task_id)
                    client.lpush(queue, message)

    with rig.servers.redis.client() as client, client.monitor() as monitor:
        (copier := threading.Thread(target=copy, daemon=True)).start()
        try:
            yield copied
        finally:
            client.echo("enough")
            copier.join()


def disturb(rig: Rig, ids: list[str], fault: str) -> Result:
    """Backfill, and strike when a quarter is stored and both workers are in the middle of a chunk."""
    db = rig.store.db
    blocked = select(func.count()).select_from(table("pg_locks")).where(~column("granted"))
    # Workers wait for these rows just before they commit, which holds the job still for the fault.
    gate = psycopg2.connect(rig.variables["WORDSIGHT_DATABASE_URL"])
    with closing(gate), delivering_twice(rig) if fault == "delivered-twice" else nullcontext(()) as copied:
        gate.cursor().execute("SELECT 1 FROM images WHERE id = ANY(%s) FOR UPDATE", [ids[len(ids) // 4 :]])
        job_id = rig.submit("backfill", features=[FEATURE])
        until(lambda: rig.job(job_id)["planned"] and db.first(blocked)[0] == 2)
        unfinished = select(chunks.c.id, chunks.c.owner).where(chunks.c.phase == "items")
        before = db.all(unfinished)
        interrupted, waiting = ({row.id for row in before if bool(row.owner) == held} for held in (True, False))
        FAULTS[fault](rig, gate.close)
        gate.close()
        ended = time.monotonic()

        def has_resumed() -> bool:
            left = {row.id for row in db.all(unfinished)}
            return not left & interrupted and bool(waiting - left)

        until(has_resumed)
        resumed_s = time.monotonic() - ended
        job = rig.wait(job_id)
    for worker in rig.workers:
        worker.start()
    return Result(job, rig.take_vectors(FEATURE), resumed_s, len(copied))


def are_equal(found: dict[str, np.ndarray], expected: dict[str, np.ndarray]) -> bool:
    return found.keys() == expected.keys() and all(np.array_equal(found[key], expected[key]) for key in expected)


@click.command(help=__doc__)
@click.option("--images", "count", default=1000, show_default=True)
@click.option("--model", help="A timm model. Default: ResNet-18 at 32 pixels.")
def main(count: int, model: str | None) -> None:
    passed = True
    with (
        own_servers() as servers,
        Rig(servers, extractors=f"{FEATURE}={model or tiny_model(servers.folder / 'tiny')}") as rig,
    ):
        ids = rig.add_pictures(count)
        rig.add_workers(2)
        print("| Fault | Job | Features | Equal, bit for bit | Resumed after |\n|---|---|--:|---|--:|")
        for fault in FAULTS:
            result = disturb(rig, ids, fault)
            if fault == "none":
                expected = result.vectors
            is_equal = are_equal(result.vectors, expected)
            name = f"{fault} ({result.duplicates} messages)" if result.duplicates else fault
            cells = (name, result.job["status"], len(result.vectors), is_equal, f"{result.resumed_s:.0f} s")
            print("|", " | ".join(map(str, cells)), "|", flush=True)
            passed &= is_equal and len(result.vectors) == count and result.resumed_s < 120
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()
