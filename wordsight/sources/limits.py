"""How hard a host may be pressed: requests at once, requests a minute, and pauses that it asked for.

Each process keeps the limits by itself. With Redis they also hold over all processes, for as long as Redis answers.
Without it, requests at once hold over all of a store's processes, and pauses over a worker and its pool.
"""

import os
import random
import threading
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from wordsight.encoders.cache import once
from wordsight.errors import Unavailable
from wordsight.redis_link import RedisLink
from wordsight.shared_memory import IS_AVAILABLE, shared_memory
from wordsight.slots import Slots

MAX_WAIT_S = 120
"""The longest pause that is sat out. Past it, a worker is better spent on other hosts."""
_MAX_PAUSE_S = 3600
_NAP_S = 0.25
_FIRST_NAP_S, _LONGEST_NAP_S = 0.004, 0.05
"""Between tries for a slot that another process holds."""

# KEYS: slots, recent starts, pause. ARGV: token, at once, a minute, lease in ms.
# Returns 0 with a slot taken, -1 when all slots are in use, or else the milliseconds to wait.
_TAKE = """
local pause = redis.call('PTTL', KEYS[3])
if pause > 0 then return pause end
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now)
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[2]) then return -1 end
if ARGV[3] ~= '0' then
    redis.call('ZREMRANGEBYSCORE', KEYS[2], 0, now)
    if redis.call('ZCARD', KEYS[2]) >= tonumber(ARGV[3]) then
        return redis.call('ZRANGE', KEYS[2], 0, 0, 'WITHSCORES')[2] - now
    end
    redis.call('ZADD', KEYS[2], now + 60000, ARGV[1])
    redis.call('PEXPIRE', KEYS[2], 60000)
end
redis.call('ZADD', KEYS[1], now + ARGV[4], ARGV[1])
redis.call('PEXPIRE', KEYS[1], ARGV[4])
return 0
"""
_PAUSE = "if redis.call('PTTL', KEYS[3]) < tonumber(ARGV[1]) then redis.call('SET', KEYS[3], 1, 'PX', ARGV[1]) end"
_RELEASE = "redis.call('ZREM', KEYS[1], ARGV[1])"

Check = Callable[[], object]
"""Called again and again during a wait or a transfer. It ends either by raising."""


class Limit(NamedTuple):
    name: str
    """Requests with the same name share the limit."""
    at_once: int
    per_minute: int = 0
    part: str = ""
    """Of a host that throttles some of its files apart from the rest: a pause holds only for the same part."""


class Paused(Exception):
    """The host asked for a longer pause than is worth waiting for."""


def sleep(seconds: float, check: Check) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        check()
        time.sleep(min(left, _NAP_S))


def _wait_out(take: Callable[[], float], check: Check) -> None:
    """Ask until `take` answers 0. It may answer the seconds to wait, or less than 0 if it cannot tell."""
    nap_s = _FIRST_NAP_S
    while wait_s := take():
        if wait_s > MAX_WAIT_S:
            raise Paused
        sleep(wait_s if wait_s > 0 else random.uniform(nap_s / 10, nap_s), check)
        nap_s = min(2 * nap_s, _LONGEST_NAP_S)


def _open_slots(home: Path) -> Slots:
    try:
        return Slots(os.open(home / "hosts.lock", os.O_RDWR | os.O_CREAT, 0o660))
    except OSError:  # A store in PostgreSQL needs no folder.
        return shared_memory().slots


class Gate:
    def __init__(self, redis_url: str | None, lease_s: float, home: Path | None = None) -> None:
        """`lease_s` is how long a slot in Redis stays taken if its process dies. Gates of one `home` share limits."""
        self._lease_ms = int(lease_s * 1000)
        self._lock = threading.Lock()
        self._slots: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._starts: defaultdict[str, deque[float]] = defaultdict(deque)
        self._paused_until: dict[tuple[str, str], float] = {}
        self._redis = RedisLink(redis_url) if redis_url else None
        self._home = home if IS_AVAILABLE and not redis_url else None

    @contextmanager
    def slot(self, limit: Limit, check: Check) -> Iterator[None]:
        """Wait for a turn, and hold it."""
        with self._lock:
            slots = self._slots.setdefault(limit.name, threading.Semaphore(limit.at_once))
        while not slots.acquire(timeout=_NAP_S):
            check()
        token, terms = uuid.uuid4().hex, (limit.at_once, limit.per_minute, self._lease_ms)
        try:
            _wait_out(lambda: self._start_here(limit), check)
            _wait_out(lambda: self._shared(_TAKE, limit, token, *terms) / 1000, check)
            with ExitStack() as held:
                _wait_out(lambda: self._take_on_machine(limit, held), check)
                yield
        finally:
            self._shared(_RELEASE, limit, token)
            slots.release()

    def pause(self, limit: Limit, seconds: float) -> None:
        seconds = min(seconds, _MAX_PAUSE_S)
        with self._lock:
            now = time.monotonic()
            self._paused_until = {paused: end for paused, end in self._paused_until.items() if end > now}
            paused = limit.name, limit.part
            self._paused_until[paused] = max(now + seconds, self._paused_until.get(paused, 0))
        if self._home:
            shared_memory().extend_deadline(f"{self._home} {limit.name} {limit.part}", now + seconds)
        self._shared(_PAUSE, limit, int(seconds * 1000) + 1)

    def close(self) -> None:
        if self._redis is not None:
            self._redis.close()

    def _start_here(self, limit: Limit) -> float:
        """Count a start in this process and return 0, or return the seconds to wait first."""
        with self._lock:
            now = time.monotonic()
            if (pause := self._paused_until.get((limit.name, limit.part), 0) - now) > 0:
                return pause
            if limit.per_minute:
                starts = self._starts[limit.name]
                while starts and starts[0] <= now - 60:
                    starts.popleft()
                if len(starts) >= limit.per_minute:
                    return starts[0] + 60 - now
                starts.append(now)
            return 0

    def _take_on_machine(self, limit: Limit, held: ExitStack) -> float:
        """Answers as `_wait_out` asks. `held` keeps the slot."""
        if not self._home:
            return 0
        if (pause := shared_memory().deadline(f"{self._home} {limit.name} {limit.part}") - time.monotonic()) > 0:
            return pause
        slots = once(("host slots", self._home), partial(_open_slots, self._home))
        if held.enter_context(slots.hold(limit.name, limit.at_once)):
            return 0
        held.close()
        return -1

    def _shared(self, script: str, limit: Limit, *arguments: str | int) -> int:
        """The script's answer, or 0 without Redis."""
        if self._redis is None:
            return 0
        keys = [f"wordsight:host:{{{limit.name}}}:{key}" for key in ("slots", "starts", f"pause:{limit.part}")]
        try:
            with self._redis.attempt() as redis:
                return int(redis.eval(script, len(keys), *keys, *arguments) or 0)
        except Unavailable:
            return 0
