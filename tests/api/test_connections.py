"""The real server and its connections: their closing by either side, and what comes through them."""

import json
import socket
import sys
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import psutil
import pytest

from tests.support.harness import Served, eventually
from tests.support.pictures import jpeg
from wordsight_web import hang_ups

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
    "headers", [{"Host": "proxy.test:1"}, {"Expect": "100-continue"}], ids=["through a proxy", "after 100 Continue"]
)
def test_a_client_that_waits_is_answered(server, headers):
    body = json.dumps({"input": [f"{headers} {number} " + "word " * 3900 for number in range(6)]})
    with connect(server) as connection:
        connection.request("POST", "/v1/embeddings", body, {"Authorization": f"Bearer {server.key}"} | headers)
        with connection.getresponse() as reply:
            assert (reply.status, len(json.load(reply)["data"])) == (200, 6)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux is asked about connections.")
def test_only_a_connection_that_can_be_the_requests_own_keeps_it_alive(monkeypatch):
    monkeypatch.setattr(hang_ups, "_recent_connections", hang_ups._recent_connections.__wrapped__)
    with ExitStack() as sockets:
        listener = sockets.enter_context(socket.create_server(("127.0.0.1", 0)))

        def send(size):
            client = sockets.enter_context(socket.create_connection(listener.getsockname()))
            client.sendall(bytes(size))
            (accepted := sockets.enter_context(listener.accept()[0])).recv(size, socket.MSG_WAITALL)
            return client, accepted

        (client, _), (_, answered_since), _smaller = send(1000), send(1000), send(999)
        request = listener.getsockname()[1], time.monotonic(), 1000
        time.sleep(0.3)
        answered_since.sendall(b"reply")
        _later = send(1000)
        assert not hang_ups.has_hung_up(*request)
        client.close()
        eventually(lambda: hang_ups.has_hung_up(*request), timeout_s=10)
