"""One HTTP exchange. libcurl keeps the connection, and one deadline from name lookup to last byte."""

import io
import socket
import ssl
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple
from urllib.parse import urlencode

import certifi
import pycurl
from urllib3 import HTTPResponse
from urllib3.exceptions import DecodeError

from wordsight.sources.failures import TIMED_OUT, FetchFailed
from wordsight.sources.limits import Check

_CONNECT_TIMEOUT_S = 10
_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip"}
_CAUSES = {
    pycurl.E_URL_MALFORMAT: "not a valid URL",
    pycurl.E_COULDNT_RESOLVE_HOST: "unknown host",
    pycurl.E_OPERATION_TIMEDOUT: TIMED_OUT,
    pycurl.E_PEER_FAILED_VERIFICATION: "certificate not trusted",
    pycurl.E_SSL_CONNECT_ERROR: "TLS failed",
    pycurl.E_UNSUPPORTED_PROTOCOL: "not an HTTP reply",
}
_PASSING_CAUSES = {pycurl.E_COULDNT_CONNECT: "could not connect", pycurl.E_PARTIAL_FILE: "reply cut short"}


class Request(NamedTuple):
    headers: Mapping[str, str] = {}
    form: Mapping[str, str] | None = None
    """With this, it is a POST."""


class Reply(NamedTuple):
    status: int
    body: bytes
    location: str | None
    retry_after_s: int


class Transfer:
    """Used by one thread at a time. Its connection stays open for the next exchange."""

    def __init__(self, user_agent: str, max_mb: int) -> None:
        self.last_host = ""
        self._max_mb = max_mb
        self._curl: Any = pycurl.Curl()
        options = {
            pycurl.USERAGENT: user_agent.encode(),
            pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
            pycurl.PROXY: "",  # A proxy would resolve names by itself, out of sight of the address check.
            pycurl.CAINFO: ssl.get_default_verify_paths().cafile or certifi.where(),
            pycurl.MAXFILESIZE_LARGE: max_mb << 20,
            pycurl.BUFFERSIZE: 1 << 18,
            pycurl.CONNECTTIMEOUT: _CONNECT_TIMEOUT_S,
            pycurl.MAXCONNECTS: 1,
            pycurl.NOSIGNAL: True,
            pycurl.NOPROGRESS: False,
        }
        for option, value in options.items():
            self._curl.setopt(option, value)

    def send(
        self,
        url: str,
        host: str,
        request: Request,
        timeout_s: float,
        may_connect: Callable[[str, int], bool],
        check: Check,
    ) -> Reply:
        """`may_connect` sees each address and port just before the connection to it is made."""
        body = bytearray()
        encodings: list[str] = []
        sockets = ExitStack()  # libcurl keeps a copy of each, so ours are closed.
        refused: list[str] = []
        stopped: list[BaseException] = []

        def open_socket(purpose: int, to: Any) -> object:
            if may_connect(*to.addr[:2]):
                sys.audit("socket.connect", None, to.addr)  # libcurl connects where Python's hooks cannot see.
                return sockets.enter_context(socket.socket(to.family, to.socktype, to.protocol))
            refused.append(to.addr[0])
            return pycurl.SOCKET_BAD

        def read_header(line: bytes) -> None:
            name, _, value = line.decode("latin-1").lower().partition(":")
            if name == "content-encoding":
                encodings.extend(encoding.strip() for encoding in value.split(","))

        def write(data: bytes) -> int:
            body.extend(data)
            return len(data) if len(body) <= self._max_mb << 20 else 0

        def progress(*sizes: int) -> int:
            try:
                check()
            except BaseException as error:  # It cannot pass through libcurl, so it is raised again below.
                stopped.append(error)
            return len(stopped)

        curl, self.last_host = self._curl, host
        curl.setopt(pycurl.URL, url)
        curl.setopt(pycurl.HTTPHEADER, [f"{name}: {value}" for name, value in {**_HEADERS, **request.headers}.items()])
        if request.form is None:
            curl.setopt(pycurl.HTTPGET, True)
        else:
            curl.setopt(pycurl.POSTFIELDS, urlencode(request.form))
        curl.setopt(pycurl.TIMEOUT_MS, max(1, int(timeout_s * 1000)))
        curl.setopt(pycurl.OPENSOCKETFUNCTION, open_socket)
        curl.setopt(pycurl.HEADERFUNCTION, read_header)
        curl.setopt(pycurl.WRITEFUNCTION, write)
        curl.setopt(pycurl.XFERINFOFUNCTION, progress)
        try:
            curl.perform()
            location = curl.getinfo_raw(pycurl.REDIRECT_URL)
            status, retry_after_s = curl.getinfo(pycurl.RESPONSE_CODE), curl.getinfo(pycurl.RETRY_AFTER)
            if len(data := _decompressed(bytes(body), encodings, (self._max_mb << 20) + 1)) > self._max_mb << 20:
                raise self._failure(pycurl.E_FILESIZE_EXCEEDED, host, refused=False)
            return Reply(status, data, location and location.decode(errors="replace"), retry_after_s)
        except pycurl.error as error:
            raise (stopped[0] if stopped else self._failure(error.args[0], host, bool(refused))) from None
        finally:
            body.clear()
            sockets.close()

    def close(self) -> None:
        self._curl.close()

    def _failure(self, code: int, host: str, refused: bool) -> FetchFailed:
        if refused and code == pycurl.E_COULDNT_CONNECT:
            return FetchFailed("address is not public; allow it in WORDSIGHT_ALLOWED_HOSTS", host)
        if code in (pycurl.E_FILESIZE_EXCEEDED, pycurl.E_WRITE_ERROR):
            return FetchFailed(f"larger than {self._max_mb} MB; see WORDSIGHT_MAX_IMAGE_MB", host)
        if code in _CAUSES:
            return FetchFailed(_CAUSES[code], host)
        return FetchFailed(_PASSING_CAUSES.get(code, "connection lost"), host, passing=True)


def _decompressed(body: bytes, encodings: list[str], most_bytes: int) -> bytes:
    """As browsers do, and libcurl does not, take the body as it is when the header says `UTF-8` or is simply wrong."""
    if not (known := [encoding for encoding in encodings if encoding in HTTPResponse.CONTENT_DECODERS]):
        return body
    try:
        reply = HTTPResponse(io.BytesIO(body), {"Content-Encoding": ",".join(known)}, preload_content=False)
        return reply.read(most_bytes)
    except DecodeError:
        return body
