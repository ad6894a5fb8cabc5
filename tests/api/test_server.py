"""`wordsight serve` as real processes."""

import json
import os
import stat
import sys
from pathlib import Path

import httpx2
import numpy as np
import pandas as pd
import psutil
import pytest

from tests.support.harness import Served, eventually
from tests.support.pictures import jpeg, write_folder
from wordsight import Client
from wordsight.encoders.arrays import unit
from wordsight.errors import BadInput, Forbidden, Unauthorized, Unavailable
from wordsight.images.extraction import current_spec, value_of
from wordsight.shared_memory import SharedMemory


def companion(server, role):
    children = psutil.Process(server.process.pid).children()
    return next((child for child in children if child.status() != "zombie" and role in child.cmdline()), None)


def test_the_first_start_makes_a_private_key_and_listens_on_loopback(settings, tmp_path, cli):
    with Served(tmp_path, WORDSIGHT_API_KEY="") as server:
        key_file = settings.home / "admin.key"
        key = key_file.read_text().strip()
        assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
        assert key not in server.log.read_text()
        with Client(server.url, key) as admin, Client(server.url, "wrong") as stranger:
            assert list(admin.jobs()) == []
            with pytest.raises(Unauthorized):
                stranger.models()

        family = [main := psutil.Process(server.process.pid), *main.children(recursive=True)]
        listening = [link for process in family for link in process.net_connections() if link.status == "LISTEN"]
        assert {link.laddr.ip for link in listening} == {"127.0.0.1"}
        second = cli("serve", "--port", server.port)
        assert second.code == 2
        assert "--port" in second.err

        main.kill()
        eventually(lambda: all(not each.is_running() or each.status() == "zombie" for each in family))


def test_the_command_line_works_against_a_server(server, cli, monkeypatch, tmp_path):
    folder = write_folder(tmp_path / "photos", range(3))
    with pytest.raises(Forbidden):
        server.client.submit("ingest", {"source": str(folder)})
    monkeypatch.setenv("WORDSIGHT_URL", server.url)
    monkeypatch.setenv("WORDSIGHT_API_KEY", server.key)
    monkeypatch.setenv("WORDSIGHT_HOME", str(tmp_path / "unused"))

    (folder / "broken.jpg").symlink_to("absent.jpg")
    counts = cli("ingest", folder, "--features", "small", "--json").json["counts"]
    assert (counts["done"], counts["failed"]) == (3, 1)
    assert cli("export", tmp_path / "out.parquet", "--features", "small").code == 0

    assert sorted(pd.read_parquet(tmp_path / "out.parquet")["name"]) == ["000.jpg", "001.jpg", "002.jpg"]
    assert not (tmp_path / "unused").exists()


def test_a_dead_inference_process_comes_back_and_stored_features_never_needed_it(server):
    image_id = server.client.add_image(jpeg(1), features=["small"])
    inference = companion(server, "inference")

    inference.suspend()
    assert server.client.vectors([image_id], "small").shape == (1, 512)
    inference.kill()

    assert server.client.vectors([server.client.add_image(jpeg(2), features=["small"])], "small").shape == (1, 512)
    assert companion(server, "inference").pid != inference.pid


def test_jobs_use_the_inference_process_s_models_and_outlive_it(server, tmp_path):
    folder, pairs = write_folder(tmp_path / "photos", range(2)), tmp_path / "pairs.tsv"
    pairs.write_text("A dog runs.\tUn perro corre.\n")
    server.client.run("ingest", {"source": server.client.upload(folder), "features": ["small"]})
    companion(server, "inference").kill()
    scored = server.client.run("score", {"file": server.client.upload(pairs)})

    (row,) = server.http.get(f"/v1/files/{scored['result']['file']}").text.splitlines()
    (asked,) = server.client.similarity([("A dog runs.", "Un perro corre.")])
    assert json.loads(row)["score"] == pytest.approx(asked["score"], abs=0.005)
    assert not any("openvino/libs" in area.path for area in companion(server, "runner").memory_maps())


@pytest.mark.skipif(sys.platform != "linux", reason="looks at the server's memory through /proc")
def test_a_job_s_pixels_go_through_shared_memory_whichever_process_has_restarted(server, store, tmp_path):
    spec = current_spec(store, "small")
    descriptor = eventually(lambda: companion(server, "runner")).cmdline()[-1]
    with Path(f"/proc/{server.process.pid}/fd/{descriptor}").open("r+b") as file:
        memory = SharedMemory(file.fileno())
        for first, role in ((0, None), (16, "runner"), (32, "inference")):
            if role:
                companion(server, role).kill()
            memory.clear()
            folder = write_folder(tmp_path / str(first), range(first, first + 16))
            server.client.run("ingest", {"source": server.client.upload(folder), "features": ["small"]})

            assert os.fstat(file.fileno()).st_blocks * 512 > 2 * 224 * 224 * 3
            assert memory.put(memoryview(bytes(8 << 20))).block == 0  # What was put there has been taken.
            photos = [path.read_bytes() for path in sorted(folder.iterdir())]
            found = server.client.vectors([server.client.add_image(photo) for photo in photos], "small")
            expected = np.array([value_of(store, spec, photo) for photo in photos])
            assert (unit(found) * unit(expected)).sum(1).min() > 0.9999


def test_a_body_of_unknown_length_is_taken_whole_or_refused(settings, tmp_path):
    with Served(tmp_path, WORDSIGHT_MAX_FILE_MB="1", WORDSIGHT_MAX_BODY_MB="1") as server:
        stored = server.http.post("/v1/files", content=iter([b"a" * 500_000, b"b" * 500_000])).json()
        assert len(server.http.get(f"/v1/files/{stored['id']}").content) == 1_000_000
        assert server.http.post("/v1/jobs", content=iter([b'{"kind":', b'"compact"}'])).status_code == 202
        for path in ("/v1/files", "/v1/jobs"):
            assert server.http.post(path, content=iter([b" " * 600_000] * 2)).status_code == 413


def test_the_client_retries_with_one_idempotency_key_and_then_gives_up():
    keys = []

    def overloaded(request):
        keys.append(request.headers["Idempotency-Key"])
        return httpx2.Response(503)

    transport = httpx2.MockTransport(overloaded)
    with Client("http://127.0.0.1", retries=2, transport=transport) as client, pytest.raises(Unavailable):
        client.submit("compact")
    assert len(keys) == 3
    assert len(set(keys)) == 1


def test_the_client_sends_a_long_input_in_batches(client):
    ids = [f"{number:064x}" for number in range(2500)]
    assert [row["id"] for row in client.features(["resnet50"], images=ids)] == ids


def test_a_long_input_keeps_to_one_model_and_errors_count_from_its_start():
    asked = []

    def score(request):
        body = json.loads(request.content)
        asked.append(body.get("model"))
        if len(asked) == 3:
            problem = {"Content-Type": "application/problem+json"}
            return httpx2.Response(422, json={"detail": "pairs[3][0]: the text is blank"}, headers=problem)
        return httpx2.Response(200, json={"model": "mine@2", "results": [{}] * len(body["pairs"])})

    transport = httpx2.MockTransport(score)
    with Client("http://127.0.0.1", transport=transport) as client, pytest.raises(BadInput, match=r"pairs\[2003\]"):
        client.similarity([("a", "b")] * 2500)
    assert asked == [None, "mine@2", "mine@2"]
