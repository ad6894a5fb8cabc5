"""A job that is not moving says why, wherever it is shown."""

import subprocess
import sys
import threading

import pytest

from deploy.local.process import free_port
from tests.support.harness import eventually
from tests.support.jobs import drain, submit, waiting
from tests.support.pages import Visitor
from wordsight.errors import StoreAway
from wordsight.jobs import presence, records
from wordsight.jobs.engine import step
from wordsight.jobs.kind import QUEUES
from wordsight.jobs.leases import HERE, claim
from wordsight.store import keys
from wordsight_workers.runner import Runner

pytestmark = pytest.mark.usefixtures("both_modes", "numbers")


def waits_for(store, job_id):
    return records.show(store, job_id)["waiting_for"]


def test_a_job_whose_runner_died_says_so_everywhere(store, cli):
    job_id = submit(store)
    step(store, waiting(store, job_id))
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        presence.announce(store, presence.Worker(f"{HERE} {ended.pid} token", list(QUEUES), "1", 0))
    shown = cli("jobs", "show", job_id).out
    assert "waiting for a worker" in shown and f"wordsight jobs wait {job_id}" in shown
    assert "running" not in shown
    assert "waiting for a worker" in cli("jobs", "list").out
    doctor = cli("doctor")
    assert (doctor.code, job_id in doctor.out) == (1, True)
    admin = Visitor(store)
    admin.sign_in(keys.create(store, "operator", ["admin"])[1])
    for path in ("/admin/jobs", f"/admin/jobs/{job_id}"):
        assert "waiting for a worker" in admin.get(path).text.lower()
    assert cli("jobs", "wait", job_id).code == 0
    assert cli("doctor").code == 0


def test_a_commands_runner_serves_its_own_job_alone(store, numbers):
    release = threading.Event()
    numbers.faults[0] = lambda _: release.wait()
    own, other = submit(store, count=1), submit(store)
    runner = Runner(store, own).start()
    try:
        eventually(lambda: numbers.seen[0])
        assert waits_for(store, own) is None
        assert waits_for(store, other).startswith("a worker")
    finally:
        release.set()
        runner.stop()
        runner.join(30)
    assert presence.live_workers(store) == []


def test_a_job_behind_others_is_not_stuck(store, cli):
    first, second = submit(store), submit(store)
    presence.announce(store, presence.Worker("elsewhere", ["fetch"], "1", 0))
    claim(store, waiting(store, first), "elsewhere")
    assert waits_for(store, first) is None
    assert waits_for(store, second).startswith("its turn")
    assert cli("doctor").code == 0


def test_a_cluster_names_the_queue_or_the_broker(store, request):
    job_id = submit(store, count=1)
    presence.announce(store, presence.Worker("elsewhere", ["fetch"], "1", 0))
    for _ in range(2):
        step(store, waiting(store, job_id))
    live = request.getfixturevalue("cluster_env")["WORDSIGHT_REDIS_URL"]
    for url, words in ((live, "--queues extract"), (f"redis://127.0.0.1:{free_port()}", "Redis is not answering")):
        store.settings = type(store.settings)(redis_url=url)
        assert words in waits_for(store, job_id)


def test_a_waiting_command_says_what_for(store, numbers, cli, monkeypatch):
    numbers.faults[0] = StoreAway("The S3 server is not answering.")
    job_id = submit(store, count=1)
    drain(store, job_id)
    said = []
    monkeypatch.setattr("wordsight_cli.waiting.WAIT_NOTE_S", 0)
    monkeypatch.setattr("wordsight_cli.waiting.note", lambda line: (said.append(line), numbers.faults.clear()))
    assert cli("jobs", "wait", job_id).code == 0
    assert said == ["Waiting for the store. The S3 server is not answering."]
