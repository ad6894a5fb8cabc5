"""Downloads: redirects, retries and each host's limits, around single transfers."""

import os
import random
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from wordsight import __version__
from wordsight.settings import Settings
from wordsight.sources import wikimedia
from wordsight.sources.addresses import may_connect
from wordsight.sources.failures import FetchFailed
from wordsight.sources.limits import MAX_WAIT_S, Check, Gate, Limit, Paused, sleep
from wordsight.sources.transfer import Reply, Request, Transfer

_MAX_REDIRECTS = 8
_IDLE_CONNECTIONS = 16
_TRIES = 3
_THROTTLED_TRIES = 6
_BACK_OFF_S = 0.5
_THUMBNAILS_IN_A_THROTTLE = 3
_PASSING_STATUSES = (408, 500, 502, 503, 504)


class _Target(NamedTuple):
    url: str
    host: str
    origin: tuple[str, str, int | None]


def _target(url: str) -> _Target:
    """The URL is written out again from its parts, so that libcurl cannot find another host in it than we did."""
    try:
        parts = parse_url(url.strip())
    except (LocationParseError, UnicodeError):
        raise FetchFailed("not a valid URL", "") from None
    if parts.scheme not in ("http", "https") or not parts.host:
        raise FetchFailed("not an http or https URL", "")
    if not parts.url.isascii() or not parts.url.isprintable():
        raise FetchFailed("not a valid URL", "")
    return _Target(parts.url, parts.host, (parts.scheme, parts.host, parts.port))


def host_limit(host: str, settings: Settings) -> Limit:
    """Wikimedia allows two downloads at once, whichever of its media hosts they come from."""
    if host.rstrip(".").endswith(".wikimedia.org"):
        return Limit("wikimedia-media", min(2, settings.fetch_per_host))
    return Limit(host, settings.fetch_per_host)


class Downloader:
    """Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._user_agent = f"wordsight/{__version__}" + (f" ({settings.contact})" if settings.contact else "")
        redis_url = settings.redis_url.get_secret_value() if settings.redis_url else None
        self._gate = Gate(redis_url, lease_s=settings.fetch_deadline_s + 5, home=settings.home)
        self._idle: list[Transfer] = []
        self._idle_lock = threading.Lock()
        self._refused_thumbnails: set[str] = set()

    def get(self, url: str, **options: Any) -> bytes:
        """The body alone of what `fetch` gives."""
        return self.fetch(url, **options)[0]

    def fetch(
        self,
        url: str,
        *,
        check: Check = lambda: None,
        limit: Limit | None = None,
        headers: Mapping[str, str] | None = None,
        form: Mapping[str, str] | None = None,
        is_busy: Callable[[bytes], bool] = lambda body: False,
    ) -> tuple[bytes, str]:
        """The body at `url` and the URL that any redirects ended at, or `FetchFailed`.

        The deadline covers all tries and redirects together, but not the wait for a turn at the host.
        `limit` replaces the host's own. `is_busy` spots a 200 reply that really says "come back later".
        `headers`, and a `form` to post, do not follow a redirect to another host.
        """
        first = target = _target(url)
        left_s = self._settings.fetch_deadline_s
        tries = redirects = asked_to_wait_s = 0
        while True:
            turn = limit or host_limit(target.host, self._settings)
            if wikimedia.is_original(target.url):
                turn = turn._replace(part="originals")
            back_off_s = _BACK_OFF_S * 2**tries * random.uniform(0.75, 1.25)
            try:
                with self._gate.slot(turn, check):
                    started = time.monotonic()
                    try:
                        request = Request(headers or {}, form) if target.origin == first.origin else Request()
                        reply = self._exchange(target, request, left_s, check)
                    finally:
                        left_s -= time.monotonic() - started
                    refused = _says_to_wait(reply, is_busy)
                    if throttled := self._is_throttled(target.url, refused):
                        self._gate.pause(turn, reply.retry_after_s or back_off_s)
                    if refused and (asked_to_wait_s := asked_to_wait_s + reply.retry_after_s) > MAX_WAIT_S:
                        raise Paused
            except Paused:
                raise FetchFailed("throttled: the host asked for a long pause", target.host, passing=True) from None
            except FetchFailed as error:
                failure, throttled = error, False
            else:
                if reply.status == 200 and not refused:
                    return reply.body, target.url if redirects else url
                if reply.location and 300 <= reply.status < 400:
                    if (redirects := redirects + 1) > _MAX_REDIRECTS:
                        raise FetchFailed("too many redirects", target.host)
                    target = _target(reply.location)
                    continue
                cause = "throttled: the service is busy" if reply.status == 200 else f"HTTP {reply.status}"
                passing = refused or reply.status in _PASSING_STATUSES
                failure = FetchFailed(cause, target.host, passing=passing, status=reply.status)
                back_off_s = reply.retry_after_s or back_off_s
            tries += 1
            if not failure.passing or tries >= (_THROTTLED_TRIES if throttled else _TRIES) or left_s <= 0:
                raise failure
            if not throttled:
                sleep(back_off_s, check)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        self._gate.close()

    def _is_throttled(self, url: str, refused: bool) -> bool:
        """Wikimedia also answers 429 for one file that it cannot render, so it takes several thumbnails in a row."""
        if not wikimedia.is_thumbnail(url):
            return refused
        if not refused:
            self._refused_thumbnails.clear()
        elif len(self._refused_thumbnails) < _THUMBNAILS_IN_A_THROTTLE:
            self._refused_thumbnails.add(url)
        return refused and len(self._refused_thumbnails) >= _THUMBNAILS_IN_A_THROTTLE

    def _exchange(self, target: _Target, request: Request, timeout_s: float, check: Check) -> Reply:
        transfer = self._idle_transfer(target.host) or Transfer(self._user_agent, self._settings.max_image_mb)
        allowed = partial(may_connect, target.host, allowed=self._settings.allowed_hosts)
        try:
            return transfer.send(target.url, target.host, request, timeout_s, allowed, check)
        finally:
            with self._idle_lock:
                self._idle.append(transfer)

    def _idle_transfer(self, host: str) -> Transfer | None:
        """One that is connected to the host; or, once there are many, the one that has been idle longest."""
        with self._idle_lock:
            for index in reversed(range(len(self._idle))):
                if self._idle[index].last_host == host:
                    return self._idle.pop(index)
            return self._idle.pop(0) if len(self._idle) >= _IDLE_CONNECTIONS else None


def _says_to_wait(reply: Reply, is_busy: Callable[[bytes], bool]) -> bool:
    if reply.status == 200:
        return is_busy(reply.body)
    return reply.status == 429 or (reply.status >= 400 and reply.retry_after_s > 0)


_shared: dict[tuple[object, ...], Downloader] = {}
_shared_lock = threading.Lock()


def downloader(settings: Settings) -> Downloader:
    """This process's downloader, so that all its jobs share connections and limits."""
    terms = settings.fetch_per_host, settings.fetch_deadline_s, settings.max_image_mb, settings.contact
    with _shared_lock:
        key = (os.getpid(), settings.home, settings.redis_url, *terms, *settings.allowed_hosts)
        if key not in _shared:
            _shared[key] = Downloader(settings)
        return _shared[key]
