"""Whether a request's client has hung up.

Granian's WSGI interface names neither the socket nor the client's port, and its other interfaces answer 40% fewer
cached requests. So Linux is asked about all of this process's connections. The client has gone when none of them can
be the request's own; while in doubt, and on other systems, it counts as still there.
"""

import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cachetools import TTLCache, cached

_OPEN_FILES = Path("/proc/self/fd")
_TCP_INFO = struct.Struct("B43xI80xQ")
"""From Linux's `struct tcp_info`: the state, the milliseconds since data was sent, and the bytes received."""
_ESTABLISHED = 1
_CLOCK_ERROR_S = 0.1
_KEPT_S = 0.2


class _Connection(NamedTuple):
    port: int
    sent_at: float
    bytes_received: int


def has_hung_up(port: int, read_at: float, body_bytes: int) -> bool:
    """A request's own connection is open, has received its body, and has sent nothing since that was read."""
    if not _OPEN_FILES.is_dir():
        return False
    listed_at, connections = _recent_connections()
    return listed_at > read_at and not any(
        own.port == port and own.bytes_received >= body_bytes and own.sent_at <= read_at + _CLOCK_ERROR_S
        for own in connections
    )


@cached(TTLCache(1, _KEPT_S), lock=threading.Lock())
def _recent_connections() -> tuple[float, list[_Connection]]:
    return time.monotonic(), list(_connections())


def _connections() -> Iterator[_Connection]:
    for file in _OPEN_FILES.iterdir():
        with suppress(OSError):  # Not a TCP socket, or closed meanwhile.
            borrowed = socket.socket(fileno=int(file.name))
            try:
                now = time.monotonic()
                info = borrowed.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
                state, silent_ms, received = _TCP_INFO.unpack(info.ljust(_TCP_INFO.size, b"\xff"))
                if state == _ESTABLISHED and borrowed.family in (socket.AF_INET, socket.AF_INET6):
                    yield _Connection(borrowed.getsockname()[1], now - silent_ms / 1000, received)
            finally:
                borrowed.detach()
