"""Fixtures that every area shares: stores in both modes, the API in process, the command line, a real server."""

import os
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from tests.support.harness import Cli, Served
from tests.support.offline import sitecustomize
from tests.support.web import Web
from wordsight.settings import Settings
from wordsight.store.store import Store, open_store
from wordsight_cli.local import LocalClient

pytest_plugins = ["tests.support.servers"]

hypothesis_settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("quick")

SMALL_CNN = "timm/resnet18.a1_in1k"
KEPT_VARIABLES = ("WORDSIGHT_MODEL_CACHE", "WORDSIGHT_MODELS_DIR", "WORDSIGHT_DEVICE")

# Tests must never touch the store or the server that a developer's own environment names.
for name in [name for name in os.environ if name.startswith("WORDSIGHT_") and name not in KEPT_VARIABLES]:
    del os.environ[name]

# Importing the guard has put it on this process. Python imports it by itself in those that tests start.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH")])
)


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDSIGHT_HOME", str(tmp_path / "home"))


@pytest.fixture(params=["embedded", "cluster"])
def both_modes(request, monkeypatch):
    """Run a test twice. In cluster mode the store is PostgreSQL, S3 and Redis, with jobs still run in process."""
    if request.param == "cluster":
        variables = dict(request.getfixturevalue("cluster_env"))
        variables["WORDSIGHT_CACHE_URL"] = variables.pop("WORDSIGHT_REDIS_URL")
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        with closing(Store(Settings())) as store:
            store.migrate()
    return request.param


@pytest.fixture
def settings(request, monkeypatch, _own_home):
    """From the environment, which child processes inherit. `small` is a cheap extractor."""
    if "both_modes" in request.fixturenames:
        request.getfixturevalue("both_modes")
    monkeypatch.setenv("WORDSIGHT_EXTRACTORS", f"small={SMALL_CNN}")
    return Settings()


@pytest.fixture
def store(settings):
    with closing(open_store(settings)) as store:
        yield store


@pytest.fixture
def client(settings):
    """`wordsight.Client` on the routes in this process. It runs the jobs that it waits for."""
    with LocalClient(settings) as client:
        yield client


@pytest.fixture
def cli(settings, capsys, monkeypatch):
    """`cli("jobs", "list")` runs in this process and gives `.code`, `.out`, `.err`, `.json`, `.lines`."""
    return Cli(capsys, monkeypatch)


@pytest.fixture
def server(settings, tmp_path):
    """A real `wordsight serve` on loopback, with `.url`, `.key` and `.client`."""
    with Served(tmp_path) as served:
        yield served


@pytest.fixture
def web():
    """A loopback server that stands for image hosts and search services."""
    with Web() as server:
        yield server
