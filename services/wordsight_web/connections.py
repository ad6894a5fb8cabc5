"""Telling a client when its connection will not take another request.

Granian closes a connection whose request was answered before its body was read, but says so only some of the time.
A client that is not told sends its next request into the closing connection, and loses it.
"""

import math
from collections.abc import Iterable
from typing import Any
from wsgiref.types import InputStream, StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import get_content_length


class _Body:
    """Counts what is left to read. Werkzeug and `bodies` call nothing but `read`."""

    def __init__(self, stream: InputStream, length: int | None) -> None:
        self._stream = stream
        self.unread = math.inf if length is None else length

    def read(self, *size: int) -> bytes:
        data = self._stream.read(*size)
        self.unread = self.unread - len(data) if data else 0
        return data


def announcing_closes(application: WSGIApplication) -> WSGIApplication:
    def respond(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        length = get_content_length(environ)
        if not length and "HTTP_TRANSFER_ENCODING" not in environ:
            return application(environ, start_response)
        body = environ["wsgi.input"] = _Body(environ["wsgi.input"], length)

        def start(status: str, headers: list[tuple[str, str]], *more: Any) -> Any:
            return start_response(status, [*headers, ("Connection", "close")] if body.unread else headers, *more)

        return application(environ, start)

    return respond
