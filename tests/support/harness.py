"""Running the command line and the server as their users do."""

import json
import os
import socket
import subprocess
import sys
import time
from dataclasses import dataclass

import httpx2

from wordsight_cli.main import main
from wordsight_client.client import Client

WORDSIGHT = [sys.executable, "-m", "wordsight_cli"]


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Cli:
    def __init__(self, capsys, monkeypatch):
        self._capsys = capsys
        self._monkeypatch = monkeypatch

    def __call__(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["wordsight", *map(str, arguments)])
        self._capsys.readouterr()
        try:
            main()
        except SystemExit as ended:
            return Ran(ended.code or 0, *self._capsys.readouterr())
        raise AssertionError("the command line always exits")


def eventually(condition, timeout_s=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


class Served:
    """`wordsight serve` with this process's environment and these further variables."""

    def __init__(self, folder, **variables):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {"WORDSIGHT_API_KEY": "a-key-for-tests"} | variables
        self.key = self.environment["WORDSIGHT_API_KEY"]
        self.log = folder / f"serve-{self.port}.log"

    def __enter__(self):
        with self.log.open("wb") as log:
            command = [*WORDSIGHT, "serve", "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        self.client = Client(self.url, self.key)
        self.http = httpx2.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {self.key}".strip()}, timeout=300
        )
        try:
            eventually(self._is_up)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        self.http.close()
        self.process.terminate()
        self.process.wait(60)

    def _is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get("/readyz").is_success
        except httpx2.TransportError:
            return False
