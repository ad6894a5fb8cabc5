"""What a request has from its connection: its body, room in memory for that, and whether its client is still there."""

import math
import time
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any
from wsgiref.types import InputStream, StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import get_content_length

from wordsight.turns import Abandoned, caller_is_gone
from wordsight_web.bodies import HELD
from wordsight_web.hang_ups import has_hung_up


class _Body:
    """Counts what is read. Werkzeug and `bodies` call nothing but `read`."""

    def __init__(self, stream: InputStream, length: float) -> None:
        self._stream = stream
        self.unread, self.bytes_read, self.read_at = length, 0, time.monotonic()

    def read(self, *size: int) -> bytes:
        data = self._stream.read(*size)
        self.unread = self.unread - len(data) if data else 0
        self.bytes_read, self.read_at = self.bytes_read + len(data), time.monotonic()
        return data


def over_connections(application: WSGIApplication) -> WSGIApplication:
    def respond(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        length = math.inf if "HTTP_TRANSFER_ENCODING" in environ else get_content_length(environ) or 0
        body = environ["wsgi.input"] = _Body(environ["wsgi.input"], length)

        def start(status: str, headers: list[tuple[str, str]], *more: Any) -> Any:
            # Granian closes a connection whose request was not read to its end, but says so only some of the time.
            # A client that is not told sends its next request there, and loses it.
            return start_response(status, [*headers, ("Connection", "close")] if body.unread else headers, *more)

        caller_is_gone.set(lambda: has_hung_up(int(environ["SERVER_PORT"]), body.read_at, body.bytes_read))
        with ExitStack() as environ[HELD]:
            try:
                return application(environ, start)
            except Abandoned:
                start("499 Client Closed Request", [])
                return []

    return respond
