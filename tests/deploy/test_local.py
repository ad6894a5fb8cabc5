import subprocess
import sys
import time

import psutil
import pytest

from deploy.local import programs
from deploy.local.process import Process


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_servers_listen_on_loopback_only(servers):
    for server in (servers.postgres, servers.redis, servers.s3):
        sockets = psutil.Process(server.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_process_does_not_outlive_its_killed_owner(tmp_path):
    script = (
        "import sys, time, pathlib; from deploy.local.process import Process;"
        "child = Process(['sleep', '600'], pathlib.Path(sys.argv[1])); child.start();"
        "print(child.pid, flush=True); time.sleep(600)"
    )
    command = [sys.executable, "-c", script, tmp_path / "log"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=programs.PREFIX.parent) as owner:
        child = psutil.Process(int(owner.stdout.readline()))
        owner.kill()
    deadline = time.monotonic() + 30
    while not is_gone(child) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert is_gone(child)


def test_a_failed_start_shows_the_log(tmp_path):
    process = Process(["sh", "-c", "echo port taken; exit 1"], tmp_path / "x.log", is_ready=lambda: False)
    with pytest.raises(RuntimeError, match="port taken"):
        process.start()


@pytest.mark.parametrize(("ci", "status"), [("", 0), ("true", 1)])
def test_a_missing_installer_is_explained_and_fails_only_in_ci(ci, status, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(programs, "PREFIX", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CI", ci)
    assert programs.main(["servers"]) == status
    assert "none of micromamba, mamba and conda is on PATH" in capsys.readouterr().err
