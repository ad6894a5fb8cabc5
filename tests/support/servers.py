"""Fixtures for real PostgreSQL, Redis and S3 servers, started once a run on free loopback ports."""

import os
import tempfile
from pathlib import Path

import psutil
import pytest

from deploy.local.programs import GROUPS, find
from deploy.local.servers import Servers


def require(program):
    """The path of a program. Without it the test is skipped, or in CI fails."""
    if path := find(program):
        return path
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"{program} is not installed; `python -m deploy.local.programs` installs it")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="session")
def servers():
    for program in GROUPS["servers"]:
        require(program)
    # Not under pytest's own folder, which PostgreSQL's user may not enter when the tests run as root.
    with tempfile.TemporaryDirectory(prefix="wordsight-") as folder, Servers(Path(folder), durable=False) as running:
        yield running


@pytest.fixture
def cluster_env(servers):
    """`WORDSIGHT_*` variables for a new, unmigrated database and bucket. Servers that a test stops come back."""
    with servers.fresh() as variables:
        yield variables
