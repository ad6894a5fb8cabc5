import subprocess
import sys

import pytest

from tests.support.pictures import add_pictures, jpeg, write_folder

HEAVY = {"torch", "openvino", "transformers", "timm", "scipy", "pyarrow", "matplotlib", "faiss", "celery", "cv2"}


def imported_by(code):
    listing = "import sys, atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n" + code
    ran = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True)
    return {name.partition(".")[0] for name in ran.stderr.split()}


def test_help_imports_nothing_slow():
    modules = imported_by("from wordsight_cli.main import wordsight; wordsight(['--help'])")
    assert "click" in modules
    assert not modules & {*HEAVY, "numpy", "pydantic", "sqlalchemy", "flask", "httpx2", "rich"}


def test_the_client_imports_no_model_or_server_library():
    assert not imported_by("from wordsight import Client") & {*HEAVY, "sqlalchemy", "flask"}


def test_a_web_process_imports_no_model_library():
    code = "from wordsight_cli.local import LocalClient; c = LocalClient(); c.call('GET', '/openapi.json'); c.models()"
    assert not imported_by(code) & HEAVY


def test_a_command_imports_only_the_routes_that_it_calls():
    code = "from wordsight_cli.local import LocalClient; c = LocalClient(); c.call('GET', '/v1/jobs')"
    assert "flask" in (modules := imported_by(code))
    assert "PIL" not in modules
    assert "PIL" in imported_by(f"{code}; c.collections()")


def test_ingest_names_a_bad_image_and_skips_what_is_there(cli, tmp_path):
    folder = write_folder(tmp_path / "photos", range(3))
    (folder / "half.jpg").write_bytes(jpeg(9, (400, 300))[:3000])

    first = cli("ingest", folder, "--features", "small", "--json")
    assert (first.code, first.json["counts"]) == (1, {"total": 4, "done": 3, "skipped": 0, "failed": 1})
    assert "half.jpg" in first.err
    assert [item["name"] for item in cli("jobs", "show", first.json["id"], "--failed", "--json").lines] == ["half.jpg"]

    (folder / "half.jpg").write_bytes(jpeg(9))
    retried = cli("--json", "jobs", "retry", first.json["id"])
    assert (retried.code, retried.json["counts"]["done"]) == (0, 4)
    assert "0 done, 4 skipped" in cli("ingest", folder, "--features", "small").out
    assert [job["status"] for job in cli("jobs", "list", "--json").lines] == ["succeeded"] * 2


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["ingest", "absent-folder"], "absent-folder"),
        (["backfill", "--features", "resnet5"], "resnet50"),
        (["backfill", "--features", "small", "--collection", "nope"], "nope"),
        (["backfill", "--features", "small", "--since", "yesterday"], "since"),
        (["export", "absent/out.parquet", "--features", "small"], "absent"),
        (["jobs", "show", "nope"], "nope"),
        (["keys", "create", "--scopes", "root"], "scopes"),
        (["nope"], "nope"),
    ],
)
def test_bad_usage_or_input_exits_with_2_and_names_the_cause(cli, arguments, named):
    ran = cli(*arguments)
    assert ran.code == 2
    assert named in ran.err


def test_a_bad_setting_is_named(cli, monkeypatch):
    monkeypatch.setenv("WORDSIGHT_LEASE_S", "soon")
    ran = cli("jobs", "list")
    assert ran.code == 2
    assert "WORDSIGHT_LEASE_S" in ran.err


def test_names_cannot_style_a_table_or_command_the_terminal(cli, store, client):
    add_pictures(store, [1], "[bold]x")
    client._send("POST", "/v1/images", files={"file": ("a\x9b31m.jpg", jpeg(2))})
    out = cli("images", "list").out
    assert "[bold]x" in out
    assert "a\\x9b31m.jpg" in out


def test_a_job_is_not_resumed_on_an_input_that_has_been_edited(client, tmp_path):
    photo = tmp_path / "photo.jpg"
    photo.write_bytes(jpeg(1))
    first = client.submit("ingest", {"source": str(photo), "features": []}, resume=True)
    photo.write_bytes(jpeg(2))
    second = client.submit("ingest", {"source": str(photo), "features": []}, resume=True)
    assert second["id"] != first["id"]
    assert client.job(first["id"])["status"] == "cancelled"


def test_completion_prints_a_script_for_the_shell(cli):
    assert "_WORDSIGHT_COMPLETE=zsh_complete" in cli("completion", "zsh").out
