"""Schemathesis against our own OpenAPI document: no 5xx, and no reply off its schema."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.harness import Served
from tests.support.web import Web

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.timeout(1800)
def test_generated_requests_find_no_fault(settings, tmp_path):
    with Web() as web:
        # Generated jobs are only recorded and checked; any that runs finds image search at a server of our own.
        variables = {
            f"WORDSIGHT_{name.upper()}": ",".join(v) if isinstance(v, list) else str(v)
            for name, v in web.settings.items()
        }
        with Served(tmp_path, **variables) as server:
            command = [
                Path(sys.executable).with_name("schemathesis"),
                "run",
                f"{server.url}/openapi.json",
                "--checks",
                CHECKS,
            ]
            command += [
                "--header",
                f"Authorization: Bearer {server.key}",
                "--phases",
                "fuzzing",
                "--max-examples",
                "15",
            ]
            command += ["--seed", "1", "--request-timeout", "300", "--suppress-health-check", "all", "--no-shrink"]
            ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-6000:]
