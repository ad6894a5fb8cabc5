"""Embedded mode under kills, a full disk and company."""

import json
import random
import resource
import subprocess
import time

import numpy as np

from tests.support.harness import WORDSIGHT, eventually
from tests.support.pictures import write_folder


def start(*arguments, **options):
    command = [*WORDSIGHT, *map(str, arguments), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def finish(process):
    out, err = process.communicate()
    assert process.returncode == 0, err
    return json.loads(out)


def test_a_killed_ingest_resumes_where_it_stopped(client, tmp_path):
    ingest = ("ingest", write_folder(tmp_path / "photos", range(200)), "--features", "small")
    killed = start(*ingest)
    job = eventually(lambda: next((job for job in client.jobs() if job["counts"]["done"]), None))
    killed.kill()
    killed.communicate()
    assert client.job(job["id"])["status"] == "running"

    resumed = finish(start(*ingest))

    assert (resumed["id"], resumed["status"]) == (job["id"], "succeeded")
    assert resumed["counts"]["done"] + resumed["counts"]["skipped"] == resumed["counts"]["total"] == 200
    assert np.isfinite(client.vectors([image["id"] for image in client.images()], "small")).all()


def test_kills_at_any_moment_lose_nothing(settings, cli, tmp_path):
    ingest = ("ingest", write_folder(tmp_path / "photos", range(400)), "--features", "none")
    chance = random.Random(0)
    for _ in range(6):
        killed = start(*ingest)
        eventually((settings.home / "migrate.lock").exists)
        time.sleep(chance.uniform(0, 1.5))
        killed.kill()
        killed.communicate()

    assert finish(start(*ingest))["counts"]["failed"] == 0
    assert cli("collections", "list", "--json").json["images"] == 400


def test_commands_at_once_on_a_new_store_all_succeed(settings, cli, tmp_path):
    folder = write_folder(tmp_path / "photos", range(100))
    running = [start("ingest", folder, "--features", "none", "--collection", name) for name in "abc"]
    running.append(start("compact"))
    assert [finish(process)["status"] for process in running] == ["succeeded"] * 4
    assert [row["images"] for row in cli("collections", "list", "--json").lines] == [100] * 3


def test_a_full_disk_is_reported_and_the_job_goes_on_once_there_is_room(store, tmp_path):
    def cap_file_size():
        # Writes past this fail as they do on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    ingest = ("ingest", write_folder(tmp_path / "photos", range(300)), "--features", "none")
    store.close()
    starved = start(*ingest, preexec_fn=cap_file_size)
    _, err = starved.communicate()
    assert starved.returncode == 1
    assert "cannot be used" in err
    assert "Traceback" not in err

    counts = finish(start(*ingest))["counts"]
    assert counts["done"] + counts["skipped"] == 300


def test_a_detached_job_runs_with_no_server(client, tmp_path):
    job = finish(start("ingest", write_folder(tmp_path / "photos", range(3)), "--features", "none", "--detach"))
    eventually(lambda: client.job(job["id"])["status"] == "succeeded")
    assert len(list(client.images())) == 3
