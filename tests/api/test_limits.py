"""Input far past each stated limit, sent to a real server under a cap on memory and time."""

import io
import json
import resource
import zipfile
import zlib
from itertools import repeat

import psutil
import pytest

from tests.support.harness import Served
from tests.support.pictures import jpeg

SPARE_MB = 512
CPU_SECONDS = 10


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    with Served(folder, WORDSIGHT_HOME=str(folder / "home"), WORDSIGHT_WEB_PROCESSES="1") as server:
        # Threads' stacks and libraries count against the cap, so what these requests need is loaded first.
        assert ingest(server, archive("one.jpg", [jpeg(1)]))["counts"]["done"] == 1
        server.client.add_image(jpeg(2))
        server.family = psutil.Process(server.process.pid).children(recursive=True)
        yield server


@pytest.fixture
def server(warm):
    """Time is counted as the server's CPU time, which a busy machine does not lengthen."""
    for process in warm.family:
        process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + (SPARE_MB << 20), resource.RLIM_INFINITY))
    before = cpu_seconds(warm)
    yield warm
    assert cpu_seconds(warm) - before < CPU_SECONDS
    assert warm.http.get("/readyz").is_success


def cpu_seconds(server):
    return sum(sum(process.cpu_times()[:2]) for process in server.family)


def archive(name, blocks):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed, packed.open(name, "w") as member:
        for block in blocks:
            member.write(block)
    return file.getvalue()


def ingest(server, data):
    source = server.http.post("/v1/files?name=photos.zip", content=data).json()["id"]
    return server.client.wait(server.client.submit("ingest", {"source": source, "features": []}))


def png_of_side(side):
    def chunk(content):
        return (len(content) - 4).to_bytes(4) + content + zlib.crc32(content).to_bytes(4)

    header = b"IHDR" + side.to_bytes(4) * 2 + bytes([8, 2, 0, 0, 0])
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [header, b"IDAT" + zlib.compress(bytes(10_000)), b"IEND"]))


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("/v1/similarity", lambda: repeat(b" " * (1 << 20), 40), 413, "WORDSIGHT_MAX_BODY_MB"),
        ("/v1/similarity", lambda: b'{"pairs": [' + b'["a", "b"],' * 600_000 + b'["a", "b"]]}', 422, "4096"),
        ("/v1/rerank", lambda: b'{"items": [' + b"{}," * 10_000_000 + b"{}]}", 413, "2,000,000"),
        ("/v1/rerank", lambda: b'{"items": [' + b"{}," * 900_000 + b"{}]}", 422, "4096"),
        ("/v1/rerank", lambda: json.dumps({"items": [{"candidates": ["a"] * 480}] * 4096}), 422, "250,000"),
        ("/v1/rerank", lambda: b"{" + b",".join(b'"%d":0' % n for n in range(450_000)) + b"}", 422, "unknown"),
        ("/v1/similarity", lambda: b'{"pairs": [["a", "' + b"word " * 5_000_000 + b'"]]}', 422, "20000"),
        ("/v1/similarity", lambda: json.dumps({"pairs": [["a " * 9000] * 2] * 30, "explain": True}), 422, "1,000,000"),
        ("/v1/jobs", lambda: b"[" * 1_000_000, 422, "recursion"),
        ("/v1/images", lambda: repeat(bytes(1 << 20), 70), 413, "WORDSIGHT_MAX_IMAGE_MB"),
        ("/v1/images", lambda: png_of_side(40_000), 413, "WORDSIGHT_MAX_IMAGE_MEGAPIXELS"),
    ],
    ids=[
        "body",
        "pairs",
        "values",
        "lists",
        "candidates",
        "fields",
        "text",
        "explained",
        "nesting",
        "image bytes",
        "pixels",
    ],
)
def test_a_request_past_a_limit_is_refused(server, path, body, status, named):
    reply = server.http.post(path, content=body())
    assert reply.status_code == status
    assert named in reply.json()["detail"]


def test_an_archive_that_expands_too_far_fails_its_job(server):
    job = ingest(server, archive("huge.jpg", repeat(bytes(1 << 20), 600)))
    assert job["status"] == "failed"
    assert "WORDSIGHT_MAX_ARCHIVE_RATIO" in job["error"]
