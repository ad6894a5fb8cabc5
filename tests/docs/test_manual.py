"""The manual against the product. Its `sh` and `python` blocks run, in order; other blocks only illustrate."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from tests.docs import settings_page
from tests.docs.workspace import fill_workspace
from tests.support.harness import Served
from wordsight.settings import Settings
from wordsight_cli.main import wordsight
from wordsight_client import Client
from wordsight_web.openapi import document

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(command, name):
    if not isinstance(command, click.Group):
        return [(name, command)]
    context = click.Context(command)
    inner = command.list_commands(context)
    return [found for word in inner for found in commands(command.get_command(context, word), f"{name} {word}")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Run a command in a folder of sample files, against one server, as a reader would after the quickstart."""
    folder = tmp_path_factory.mktemp("manual")
    fill_workspace(folder)
    home = {"WORDSIGHT_HOME": str(folder / "home")}
    with Served(folder, **home) as server:
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

        def run(*command):
            # Commands use the server's store directly, as they do until a reader sets WORDSIGHT_URL.
            remote = command[0] == sys.executable or "$WORDSIGHT_URL" in command[-1]
            url = {"WORDSIGHT_URL": server.url} if remote else {}
            ran = subprocess.run(
                command, cwd=folder, env=server.environment | path | url, capture_output=True, text=True
            )
            assert ran.returncode == 0, f"{command}\n{ran.stdout}\n{ran.stderr}"
            return ran.stdout

        yield run
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.parent.name == "docs" and blocks(page, "(?:sh|python)")],
    ids=lambda page: page.name,
)
def test_a_page_runs(run, page):
    for language, code in blocks(page, "(sh|python)"):
        run(*(["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]), "-c", code)


def test_the_examples_run(run):
    examples = ROOT / "examples"
    assert "wrote" in run(sys.executable, examples / "backfill_coco.py", "instances.json", "photos", "coco.parquet")
    assert "gato images" in run(sys.executable, examples / "backfill_vocabulary.py", "coco", "es", "gato", "cohete")
    assert "'mine':" in run(sys.executable, examples / "train_evaluate_promote.py", "scored.tsv", "test.tsv")


def test_the_settings_page_is_current():
    assert settings_page.PAGE.read_text() == settings_page.render(), "run: python -m tests.docs.settings_page"


def test_the_routes_are_those_listed(client):
    listed = set(re.findall(r"`([A-Z]+ /[^`]*)`", (ROOT / "docs/api.md").read_text()))
    routes = {f"{method.upper()} {path}" for path, methods in document()["paths"].items() for method in methods}
    assert listed == routes | {"GET /metrics"}


def test_every_command_and_option_is_named():
    manual = "\n".join(page.read_text() for page in PAGES if page.name != "CHANGELOG.md")
    named = set(re.findall(r"--[a-z-]+", manual))
    for name, command in commands(wordsight, "wordsight"):
        assert name in manual or f"`{name.removeprefix('wordsight ')}" in manual
        options = [parameter.opts for parameter in command.params if isinstance(parameter, click.Option)]
        assert [spellings for spellings in options if named.isdisjoint(spellings)] == [], name


def test_the_client_s_calls_are_those_listed():
    listed = set(re.findall(r"`(\w+)\(", (ROOT / "docs/client.md").read_text().partition("## Calls")[2]))
    calls = {name for name, _ in inspect.getmembers(Client, inspect.isfunction) if not name.startswith("_")}
    for_commands = {"duplicate_groups", "ingest_inputs", "results", "submit_import", "upload_changes"}
    assert listed == calls - for_commands


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_names_only_what_exists(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"
    assert set(re.findall(r"WORDSIGHT_([A-Z0-9_]*[A-Z])", text)) <= {name.upper() for name in Settings.model_fields}

    context = click.Context(wordsight)
    for line in re.findall(r"(?:^|`|\$ )wordsight ([a-z][^`#|\n]*)", text, re.M):
        command, words = wordsight, line.split()
        while isinstance(command, click.Group) and words and words[0].isalpha():
            command = command.get_command(context, words.pop(0))
            assert command, line
        options = {name for parameter in command.params for name in parameter.opts} | {"--help"}
        assert set(re.findall(r"(?<!\S)--[a-z-]+", line)) <= options, line
