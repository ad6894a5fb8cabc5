"""The Compose file, as Compose itself reads it. That needs no Docker engine, and starts nothing."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.support.servers import require
from wordsight.settings import Settings

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / ".env.example").read_text()
SECRETS = re.findall(r"^(\w+)=$", EXAMPLE, re.MULTILINE)


def configure(folder, blank=None):
    """Compose's reading of the file in a folder whose .env is the example, filled in but for `blank`."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text(EXAMPLE + "".join(f"{name}=my{name}\n" for name in SECRETS if name != blank))
    command = [require("docker-compose"), "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    result = configure(tmp_path_factory.mktemp("compose"))
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


@pytest.mark.parametrize("name", SECRETS)
def test_no_password_has_a_default(name, tmp_path):
    result = configure(tmp_path, blank=name)
    assert result.returncode != 0
    assert f"required variable {name} is missing" in result.stderr


def test_only_the_api_and_flower_are_published_and_only_on_loopback(services):
    published = {
        name: [port["host_ip"] for port in each["ports"]] for name, each in services.items() if "ports" in each
    }
    assert published == {"api": ["127.0.0.1"], "flower": ["127.0.0.1"]}


def test_every_lasting_service_has_a_health_check_and_the_stores_have_volumes(services):
    assert [name for name, each in services.items() if "healthcheck" not in each] == ["migrate"]
    assert [services[name]["volumes"][0]["source"] for name in ("postgres", "s3")] == ["postgres", "s3"]


def test_every_variable_is_a_setting(services):
    given = {name for name in services["api"]["environment"] if name.startswith("WORDSIGHT_")}
    assert "WORDSIGHT_DATABASE_URL" in given
    assert given <= {f"WORDSIGHT_{name.upper()}" for name in Settings.model_fields}


def test_the_image_runs_as_no_root_and_copies_only_files_that_exist():
    lines = (ROOT / "deploy" / "Dockerfile").read_text().splitlines()
    assert [line for line in lines if line.startswith("USER")] == ["USER 10001:10001"]
    let_in = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    assert [name for name in let_in if not (ROOT / name).exists()] == []
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert {Path(package).parts[0] for package in packages["packages"]} <= set(let_in)
