"""`migrate`, `doctor`, `worker` and `flower` as an operator meets them."""

import os
import re
import subprocess
from types import SimpleNamespace

import httpx2
import pytest

from deploy.local.process import Process, free_port
from tests.support.harness import WORDSIGHT, eventually


@pytest.fixture
def cluster(cluster_env, monkeypatch):
    for name, value in cluster_env.items():
        monkeypatch.setenv(name, value)
    return cluster_env


def findings(cli):
    ran = cli("doctor", "--json")
    assert ran.code == (0 if ran.json["ok"] else 1)
    return {check["part"]: check for check in ran.json["checks"]}


def test_replicas_may_migrate_at_once(cluster, cli):
    before = findings(cli)
    assert [before[part]["fix"] for part in ("database", "objects")] == ["Run `wordsight migrate`."] * 2
    refused = cli("worker")
    assert (refused.code, "wordsight migrate" in refused.err) == (2, True)
    replicas = [subprocess.Popen([*WORDSIGHT, "migrate"], stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [replica.wait() for replica in replicas] == [0, 0, 0]
    after = findings(cli)
    assert [after[part]["status"] for part in ("database", "objects", "broker")] == ["ok"] * 3
    assert (after["workers"]["status"], "wordsight worker" in after["workers"]["fix"]) == ("failed", True)


@pytest.mark.parametrize(
    ("name", "value", "part", "words"),
    [
        ("DATABASE_URL", "postgresql://me:hunter2@127.0.0.1:{closed}/x", "database", "Start PostgreSQL"),
        ("DATABASE_URL", "postgresql://me:1@hunter2@127.0.0.1:{closed}/x", "settings", "%40"),
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/x", "settings", "postgresql://"),
        ("S3_ENDPOINT", "http://127.0.0.1:{closed}", "objects", "not answering"),
        ("S3_ENDPOINT", "http://me:hunter2@127.0.0.1", "objects", "WORDSIGHT_S3_ENDPOINT"),
        ("S3_SECRET_KEY", "hunter2", "objects", "SignatureDoesNotMatch"),
        ("S3_SECRET_KEY", "", "objects", "Set both"),
        ("S3_BUCKET", "a b", "objects", "'a b'"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1:{closed}", "broker", "Start Redis"),
        ("CACHE_URL", "redis://:hunter2@127.0.0.1:{closed}", "cache", "WORDSIGHT_CACHE_URL"),
        ("LEASE_S", "soon", "settings", "WORDSIGHT_LEASE_S"),
        ("DEFAULT_FEATURES", "resnet5", "models", "'resnet5'"),
        ("URL", "http://127.0.0.1:{closed}", "server", "WORDSIGHT_URL"),
    ],
)
def test_doctor_names_the_broken_part_and_no_secret(name, value, part, words, cli, cluster, monkeypatch):
    monkeypatch.setenv(f"WORDSIGHT_{name}", value.format(closed=free_port()))
    found = findings(cli)
    assert found[part]["status"] == "failed"
    assert words in f"{found[part]['detail']} {found[part]['fix']}"
    assert "hunter2" not in str(found)


def test_doctor_warns_of_a_redis_that_evicts(cluster, servers, cli):
    with servers.redis.client() as client:
        client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
        try:
            assert "noeviction" in findings(cli)["broker"]["fix"]
        finally:
            client.config_set("maxmemory", "0", "maxmemory-policy", "noeviction")


def test_doctor_makes_nothing_in_embedded_mode_and_notices_a_misspelt_variable(cli, settings, monkeypatch):
    monkeypatch.setenv("WORDSIGHT_REDIS_ULR", "redis://host")
    ran = cli("doctor")
    assert (ran.code, "Did you mean WORDSIGHT_REDIS_URL?" in ran.out, settings.home.exists()) == (0, True, False)


def test_doctor_notices_an_old_sqlite(cli, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 31, 1))
    database = findings(cli)["database"]
    assert (database["status"], "3.31.1; 3.35 or later" in database["detail"]) == ("failed", True)


@pytest.mark.parametrize(
    ("mounts", "status"),
    [
        ({"shared": "nfs4"}, "failed"),
        ({"shared": "fuse.sshfs"}, "failed"),
        ({"shared": "nfs4", "shared/me": "ext4"}, "ok"),
        ({"share": "nfs4"}, "ok"),
    ],
)
def test_doctor_notices_a_home_on_a_network_file_system(mounts, status, cli, tmp_path, monkeypatch):
    listed = [SimpleNamespace(mountpoint=str(tmp_path / place), fstype=kind) for place, kind in mounts.items()]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: listed)
    (tmp_path / "link").symlink_to(tmp_path / "shared")
    monkeypatch.setenv("WORDSIGHT_HOME", str(tmp_path / "link" / "me" / "home"))
    assert findings(cli)["database"]["status"] == status


def test_doctor_reports_a_ruined_embedded_database(cli, settings):
    assert cli("migrate", "--json").json == {"ready": True}
    (settings.home / "wordsight.db").write_bytes(b"not a database" * 100)
    assert findings(cli)["database"]["status"] == "failed"


@pytest.mark.parametrize("queues", ["extrct", "", "fetch=0", "fetch=many", "fetch=2"])
def test_worker_refuses_queues_that_it_cannot_run(queues, cli):
    ran = cli("worker", "--queues", queues)
    assert (ran.code, "--queues" in ran.err) == (2, True)


def test_without_redis_the_worker_is_the_embedded_runner(client, tmp_path):
    job = client.submit("compact")
    command = [*WORDSIGHT, "worker", "--alive-file", tmp_path / "alive"]
    worker = Process(command, tmp_path / "worker.log", env=os.environ)
    try:
        worker.start()
        eventually(lambda: client.job(job["id"])["status"] == "succeeded")
    finally:
        worker.stop()
    assert (tmp_path / "alive").exists()


def test_flower_makes_up_a_login_when_given_none(cluster, tmp_path):
    port, log = free_port(), tmp_path / "flower.log"
    command = [*WORDSIGHT, "flower", f"--port={port}"]
    flower = Process(command, log, env=cluster, is_ready=lambda: "for this run" in log.read_text())
    try:
        flower.start()
        login = tuple(re.search(r"Login: +(\w+):(\S+)", log.read_text()).groups())
        replies = [httpx2.get(f"http://127.0.0.1:{port}", auth=auth, timeout=60) for auth in (None, login)]
        assert [reply.status_code for reply in replies] == [401, 200]
    finally:
        flower.kill()
