"""Runs the WSGI application on Granian's RSGI interface, the only one that tells when a client hangs up."""

import io
import math
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from granian.rsgi.types import RSGIProtocolClosed, RSGIReadError
from werkzeug.exceptions import ClientDisconnected

from wordsight.turns import Abandoned, caller_is_gone
from wordsight_web.bodies import HELD


class _Body:
    """`wsgi.input`. Werkzeug and `bodies` call nothing but `read`."""

    def __init__(self, protocol: Any, environ: WSGIEnvironment) -> None:
        self.unreceived = math.inf if "HTTP_TRANSFER_ENCODING" in environ else int(environ.get("CONTENT_LENGTH", 0))
        self._reader: Any = protocol.reader() if self.unreceived else None
        self._received = io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        parts = [self._received.read(size)]
        length = len(parts[0])
        while self.unreceived and not 0 <= size <= length:
            try:
                block, is_last = self._reader.read()
            except RSGIReadError:
                raise ClientDisconnected from None
            self.unreceived = 0 if is_last else self.unreceived - len(block)
            parts.append(block)
            length += len(block)
        if 0 <= size < length:
            self._received = io.BytesIO(parts[-1])
            parts[-1] = self._received.read(len(parts[-1]) - (length - size))
        return b"".join(parts)


def _hang_up_check(protocol: Any) -> Callable[[], bool]:
    """Watching takes a thread, so it starts at the first check, which only a slow request makes."""
    watchers: list[threading.Thread] = []

    def has_hung_up() -> bool:
        if not watchers:
            watchers.append(threading.Thread(target=protocol.watch, name="hang-up", daemon=True))
            watchers[0].start()
        return not watchers[0].is_alive()

    return has_hung_up


def _environ(scope: Any) -> WSGIEnvironment:
    host, _, port = scope.server.rpartition(":")
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": scope.client.rpartition(":")[0],
        "wsgi.url_scheme": scope.scheme,
        "wsgi.errors": sys.stderr,
        "wsgi.input_terminated": True,
    }
    for name, value in scope.headers.items():
        key = name.upper().replace("-", "_")
        key = key if name in ("content-type", "content-length") else f"HTTP_{key}"
        environ[key] = f"{environ[key]},{value}" if key in environ else value
    return environ


def as_rsgi(application: WSGIApplication) -> Callable[[Any, Any], None]:
    def answer(scope: Any, protocol: Any) -> None:
        environ = _environ(scope)
        body = environ["wsgi.input"] = _Body(protocol, environ)
        head: list[Any] = []

        def start_response(status: str, headers: list[tuple[str, str]], *_: Any) -> Any:
            # Granian closes a connection whose request was not read to its end. A client must be told of that,
            # or it sends its next request there and loses it.
            head[:] = int(status[:3]), [*headers, ("Connection", "close")] if body.unreceived else headers

        caller_is_gone.set(_hang_up_check(protocol))
        with ExitStack() as environ[HELD], suppress(Abandoned, RSGIProtocolClosed):
            _send(protocol, application(environ, start_response), head)

    return answer


def _send(protocol: Any, blocks: Any, head: list[Any]) -> None:
    if isinstance(blocks, list):
        protocol.write_bytes(*head, b"".join(blocks))
        return
    try:
        writer = protocol.writer(*head)
        try:
            for block in blocks:
                writer.write_bytes(block)
        except BaseException:
            writer.abort()  # So that the client cannot take a part for the whole.
            raise
    finally:
        if hasattr(blocks, "close"):
            blocks.close()
