"""Ingests and backfills that are large enough for a worker's pool of processes."""

import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from sqlalchemy import select

from benchmarks.rig import until
from tests.support.ingests import counts, sha
from tests.support.servers import is_alive
from tests.support.web import Reply, picture
from wordsight.encoders.extract import extract
from wordsight.encoders.specs import configured
from wordsight.images import handover
from wordsight.images.ingesting import loading
from wordsight.jobs import control, pool, run
from wordsight.jobs.task import Task
from wordsight.schemas.jobs import JobRequest
from wordsight.store import tables
from wordsight.store.incoming import Incoming

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.usefixtures("web")


@pytest.fixture
def decodes(monkeypatch, tmp_path):
    """Every job uses the pool. Gives the id of the process of each decode that has run there."""
    monkeypatch.setattr(run, "MANY_ITEMS", 0)
    monkeypatch.setenv("PYTHONPATH", f"{ROOT / 'tests/support/decoders'}:{ROOT}:{os.environ['PYTHONPATH']}")
    monkeypatch.setenv("DECODES_LOG", str(log := tmp_path / "decodes.log"))
    log.touch()
    return lambda: log.read_text().split()


def write_photos(write, count, **options):
    photos = [picture(n, **options) for n in range(count)]
    paths = [write(f"photos/{n}.jpg", data) for n, data in enumerate(photos)]
    return paths[0].parent, photos


def pool_processes(parent=None):
    children = psutil.Process(parent).children(recursive=True)
    return [child for child in children if is_alive(child) and "wordsight.jobs.pool_process" in child.cmdline()]


@pytest.mark.parametrize("form", ["folder", "zip", "urls"])
def test_each_photo_is_decoded_once_and_gives_a_requests_vector(ingest, client, settings, decodes, web, write, form):
    folder, photos = write_photos(write, 9, size=(1300, 1100))
    expected = np.array([row[0] for row in extract([configured("small", settings)], photos, settings)])
    urls = write("list.txt", "\n".join(web.add(f"/{n}.jpg", data) for n, data in enumerate(photos)))
    source = {"folder": folder, "urls": urls}.get(form) or shutil.make_archive(folder, "zip", folder)
    before = len(decodes())  # Preparing the model, if this test is the first to use it, decodes its samples.
    assert counts(ingest(source, features="small").json) == (9, 0, 0)
    assert len(decodes()) == before + 9
    assert client.vectors([sha(data) for data in photos], "small") == pytest.approx(expected, abs=1e-4)
    assert set(client.store.db.all(select(*tables.images.c["width", "height"]))) == {(1300, 1100)}
    assert not pool_processes()


@pytest.mark.parametrize("is_overwritten", [False, True])
def test_a_backfill_decodes_in_the_pool(
    both_modes, cli, ingest, client, settings, decodes, write, monkeypatch, is_overwritten
):
    folder, photos = write_photos(write, 6)
    write("photos/half.jpg", picture(9)[:700])
    assert counts(ingest(folder).json) == (6, 0, 1)
    checked = len(decodes())
    if is_overwritten:
        monkeypatch.setattr(handover, "take", lambda *_: None)
    assert counts(cli("backfill", "--features", "small", "--json").json) == (6, 0, 0)
    assert len(decodes()) == checked + 6
    expected = np.array([row[0] for row in extract([configured("small", settings)], photos, settings)])
    assert client.vectors([sha(data) for data in photos], "small") == pytest.approx(expected, abs=1e-4)


def test_a_photo_that_crashes_its_decoder_fails_alone(ingest, client, decodes, write):
    folder, _ = write_photos(write, 3)
    write("photos/1b.png", picture(0, (77, 50), "PNG"))
    job = ingest(folder).json
    assert (job["status"], counts(job)) == ("succeeded", (3, 0, 1))
    assert [(item["name"], item["detail"]) for item in client.items(job["id"], "failed")] == [("1b.png", pool.CRASHED)]


def test_a_hosts_limit_and_its_pause_hold_across_the_processes(ingest, decodes, web, write, monkeypatch):
    monkeypatch.setattr(pool, "usable_cores", lambda: 2)
    monkeypatch.setenv("WORDSIGHT_FETCH_PER_HOST", "2")
    web.delay_s = 0.03
    urls = [web.add(f"/{n}.jpg", picture(n)) for n in range(128)]
    web.script("/40.jpg", Reply(status=429, headers={"Retry-After": 2}), Reply(picture(40)))
    assert counts(ingest(write("list.txt", "\n".join(urls))).json) == (128, 0, 0)
    assert (len(set(decodes())), web.most_at_once) == (2, 2)
    refused = web.asked("/40.jpg")[0].time
    assert sum(refused + 1 < request.time < refused + 2 for request in web.requests) == 0


def test_a_hosts_limit_holds_across_commands_on_one_store(store, web, write, monkeypatch):
    monkeypatch.setenv("WORDSIGHT_FETCH_PER_HOST", "2")
    web.delay_s, running = 0.2, []
    for name in "ab":
        urls = write(f"{name}.txt", "\n".join(web.add(f"/{name}{n}.jpg", picture(n)) for n in range(20)))
        running.append(subprocess.Popen([sys.executable, "-m", "wordsight_cli", "ingest", urls, "--features", "none"]))
    assert [command.wait(120) for command in running] == [0, 0]
    assert (len(web.requests), web.most_at_once) == (40, 2)


def test_the_pool_keeps_to_allowed_hosts_and_names_each_failure(ingest, decodes, web, write, monkeypatch):
    source = write("list.txt", f"{web.url}/gone.jpg")
    assert ingest(source).json["failures"] == [{"cause": "HTTP 404", "host": "127.0.0.1", "count": 1}]
    monkeypatch.delenv("WORDSIGHT_ALLOWED_HOSTS")
    assert "WORDSIGHT_ALLOWED_HOSTS" in ingest(source).err
    assert web.connections == 1


def test_the_pool_keeps_to_allowed_folders_when_a_file_becomes_a_link(client, held, decodes, write, monkeypatch):
    outside, planned = write("outside/secret.jpg", picture(1)), write("allowed/cat.jpg", picture(2))
    client.store.settings = client.store.settings.model_copy(update={"allowed_folders": [planned.parent]})
    call = pool.Pool.call

    def swap_first(*arguments):
        planned.unlink()
        planned.symlink_to(outside)
        return call(*arguments)

    monkeypatch.setattr(pool.Pool, "call", swap_first)
    request = JobRequest(kind="ingest", params={"source": str(planned.parent), "features": []})
    assert counts(client.wait(control.submit(client.store, request, trusted=False))) == (0, 0, 1)
    assert not held()


def test_cancel_ends_a_download_in_the_pool(client, decodes, web, write):
    def endless():
        client.cancel(job["id"])
        while True:
            yield b"x"
            time.sleep(0.05)

    web.script("/a.jpg", Reply(endless()))
    job = client.submit("ingest", {"source": str(write("list.txt", f"{web.url}/a.jpg")), "features": []})
    assert client.wait(job)["status"] == "cancelled"
    assert not pool_processes()


def test_a_few_photos_start_no_process(ingest, write, monkeypatch):
    monkeypatch.setattr(pool, "_Process", None)
    assert counts(ingest(write_photos(write, 70)[0]).json) == (70, 0, 0)


def test_a_script_on_standard_input_runs_once_and_a_kill_leaves_nothing(settings, web, write):
    web.script("/0.jpg", Reply(picture(0), delay_s=600))
    source = write("list.txt", "\n".join(f"{web.url}/{n}.jpg" for n in range(3)))
    script = "import wordsight.jobs.run; wordsight.jobs.run.MANY_ITEMS = 0; print('ran', flush=True)\n"
    script += f"wordsight.open().ingest({str(source)!r}, features=[])"
    with subprocess.Popen([sys.executable, "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as user:
        try:
            user.stdin.write(script)
            user.stdin.close()
            until(lambda: web.asked("/0.jpg") or user.poll() is not None)
            children = pool_processes(user.pid)
            mapped = [area.path for child in children for area in child.memory_maps()]
        finally:
            user.kill()
        assert children and not [path for path in mapped if path.startswith("/dev/shm")]
        until(lambda: not any(is_alive(child) for child in children), patience_s=60)
        assert user.stdout.read() == "ran\n"


@pytest.mark.parametrize("read_s", [0, 0.01])
def test_a_slow_disk_is_read_in_threads_and_every_file_comes_once(store, tmp_path, monkeypatch, read_s):
    readers = []

    def read_file(task, address):
        readers.append(threading.get_ident())
        time.sleep(read_s)
        return address.encode()

    monkeypatch.setattr(loading, "read_file", read_file)
    images = {number: Incoming("a", origin="path", address=f"/photos/{number}") for number in range(40)}
    loaded = list(loading.load_all(Task(store, None, threading.Event()), images))
    assert sorted((number, image.data) for number, image in loaded) == [(n, b"/photos/%d" % n) for n in range(40)]
    assert readers[0] == threading.get_ident()
    assert not read_s or readers[-1] != threading.get_ident()
