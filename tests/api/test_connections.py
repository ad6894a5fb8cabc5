"""The real server and its connections: their closing by either side, and what comes through them."""

import json
import random
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest

from tests.support.harness import Served, eventually
from tests.support.pictures import jpeg

ROUNDS = 20
"""Left to itself, Granian announces some closings and not others."""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("connections")
    with Served(folder, WORDSIGHT_HOME=str(folder / "home"), WORDSIGHT_MAX_IMAGE_MB="1") as server:
        yield server


def connect(server):
    return closing(HTTPConnection("127.0.0.1", server.port, timeout=60))


@pytest.mark.parametrize(
    ("method", "path", "headers", "begun", "status"),
    [
        ("POST", "/v1/similarity", {"Content-Length": "2", "Authorization": ""}, b"", 401),
        ("POST", "/v1/similarity", {"Content-Length": "99999999"}, b"{", 413),
        ("POST", "/v1/nothing", {"Transfer-Encoding": "chunked"}, b"1\r\n{\r\n", 404),
        ("POST", "/v1/images", {"Transfer-Encoding": "chunked"}, b"200001\r\n" + bytes(2 << 20), 413),
        ("GET", "/readyz", {"Content-Length": "2"}, b"", 200),
    ],
    ids=["no key", "too long", "no route", "too long midway", "body not wanted"],
)
def test_a_reply_before_the_end_of_the_body_announces_the_closing(server, method, path, headers, begun, status):
    for _ in range(ROUNDS):
        with connect(server) as connection:
            connection.request(method, path, begun, {"Authorization": f"Bearer {server.key}"} | headers)
            with connection.getresponse() as reply:
                assert (reply.status, reply.getheader("Connection")) == (status, "close")


def test_a_connection_is_kept_while_bodies_are_read_whole(server):
    form = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.jpg"\r\n\r\n%b\r\n--x--\r\n' % jpeg(1)
    requests = [
        ("GET", "/readyz", None, {}, 200),
        ("POST", "/v1/similarity", b"{}", {}, 422),
        ("POST", "/v1/similarity", [b"{", b"}"], {}, 422),
        ("POST", "/v1/images", jpeg(1), {}, 200),
        ("POST", "/v1/images", form, {"Content-Type": "multipart/form-data; boundary=x"}, 200),
        ("GET", "/v1/nothing", None, {}, 404),
    ]
    with connect(server) as connection:
        for method, path, body, headers, status in requests * ROUNDS:
            connection.request(method, path, body, {"Authorization": f"Bearer {server.key}"} | headers)
            with connection.getresponse() as reply:
                reply.read()
                assert (reply.status, reply.getheader("Connection")) == (status, None)


def test_work_stops_when_its_client_hangs_up(server):
    pairs = [[f"{number} " + "word " * 3990] * 2 for number in range(400)]
    children = psutil.Process(server.process.pid).children()
    (inference,) = (child for child in children if "inference" in child.cmdline())

    def is_working():
        return inference.cpu_percent(1) > 5

    server.client.similarity([("a cat", "a dog")])
    with connect(server) as connection:
        body = json.dumps({"pairs": [[first, second + "end"] for first, second in pairs]})
        connection.request("POST", "/v1/similarity", body, {"Authorization": f"Bearer {server.key}"})
        eventually(is_working)
        assert len(server.client.similarity([("a cat", "a bird")])) == 1
    eventually(lambda: not is_working(), timeout_s=30)
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize(
    ("path", "headers", "status", "said"),
    [
        ("/v1/jobs/caf%C3%A9", {}, 404, "café"),
        ("/v1/jobs/%FF", {}, 404, "job"),
        ("/v1/images?collection=caf%C3%A9", {}, 404, "café"),
        ("/v1/collections", {"User-Agent": "café".encode()}, 200, "collections"),
        ("/v1/collections", {"Authorization": b"Bearer \xff"}, 401, "key"),
    ],
)
def test_paths_and_headers_outside_ascii(server, path, headers, status, said):
    with connect(server) as connection:
        connection.request("GET", path, None, {"Authorization": f"Bearer {server.key}"} | headers)
        with connection.getresponse() as reply:
            assert (reply.status, said in reply.read().decode()) == (status, True)


def test_a_file_sent_in_odd_blocks_comes_back_whole(server):
    data = random.Random(0).randbytes(3_000_001)
    blocks = (data[start : start + 70_001] for start in range(0, len(data), 70_001))
    file_id = server.http.post("/v1/files?name=a.bin", content=blocks).json()["id"]
    assert server.http.get(f"/v1/files/{file_id}").content == data
