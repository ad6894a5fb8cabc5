"""The cache: in the process, then in Redis. Losing it loses only time."""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import orjson
from cachetools import LRUCache
from prometheus_client import Counter

from wordsight.errors import BadInput, Unavailable
from wordsight.redis_link import RedisLink
from wordsight.settings import Settings

T = TypeVar("T")

ENTRY_OVERHEAD_BYTES = 300

LOOKUPS = Counter("wordsight_cache_lookups", "Cache look-ups.", ["result"])


class Cache:
    def __init__(self, settings: Settings) -> None:
        self._local: Any = LRUCache(settings.cache_memory_mb << 20, lambda value: len(value) + ENTRY_OVERHEAD_BYTES)
        self._lock = threading.Lock()
        self._shared = SharedCache(settings) if settings.cache_url or settings.redis_url else None
        self._hits, self._misses = LOOKUPS.labels("hit"), LOOKUPS.labels("miss")

    def through(self, scope: Any, items: Sequence[T], compute: Callable[[list[T]], Sequence[Any]]) -> list[Any]:
        """One JSON result per item, computing each distinct miss once.

        `scope` and the item are the whole key, so between them they must name every version that the result reads.
        """
        prefix = orjson.dumps(scope, option=orjson.OPT_SORT_KEYS)
        keys = [hashlib.sha256(prefix + orjson.dumps(item)).hexdigest()[:40] for item in items]
        found = self.get(keys)
        if missing := {key: item for key, item in zip(keys, items, strict=True) if key not in found}:
            results = compute(list(missing.values()))
            encoded = (orjson.dumps(result, option=orjson.OPT_SERIALIZE_NUMPY) for result in results)
            fresh = dict(zip(missing, encoded, strict=True))
            self.put(fresh)
            found |= fresh
        return [orjson.loads(found[key]) for key in keys]

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        with self._lock:
            found = {key: value for key in keys if (value := self._local.get(key)) is not None}
        missing = [key for key in keys if key not in found]
        if missing and self._shared:
            shared = self._shared.get(missing)
            self._keep(shared)
            found |= shared
            missing = [key for key in missing if key not in shared]
        self._hits.inc(len(keys) - len(missing))
        if missing:
            self._misses.inc(len(missing))
        return found

    def put(self, entries: dict[str, bytes]) -> None:
        self._keep(entries)
        if entries and self._shared:
            self._shared.put(entries)

    def drop(self, keys: Sequence[str]) -> None:
        """Remove entries here and from Redis. Other processes keep theirs, so keys must also go out of use."""
        with self._lock:
            for key in keys:
                self._local.pop(key, None)
        if keys and self._shared:
            self._shared.drop(keys)

    def check(self) -> None:
        if self._shared:
            self._shared.link.check()

    def _keep(self, entries: dict[str, bytes]) -> None:
        with self._lock:
            for key, value in entries.items():
                with suppress(ValueError):  # Larger than the whole cache.
                    self._local[key] = value


class SharedCache:
    """The entries in Redis. While it is away, every look-up misses."""

    prefix = "wordsight:cache:"

    def __init__(self, settings: Settings) -> None:
        url = settings.cache_url or settings.redis_url
        assert url is not None
        try:
            self.link = RedisLink(url.get_secret_value())
        except ValueError:
            raise BadInput("WORDSIGHT_REDIS_URL and WORDSIGHT_CACHE_URL must look like redis://host:6379/0") from None
        self._ttl_s = settings.cache_ttl_s
        self._budget = None if settings.cache_url else settings.cache_shared_mb << 20
        self._room_checked_at = 0.0
        self._room = 0

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        values = []
        with suppress(Unavailable), self.link.attempt() as redis:
            values = redis.mget([self.prefix + key for key in keys])
        return {key: value for key, value in zip(keys, values, strict=False) if value is not None}

    def put(self, entries: dict[str, bytes]) -> None:
        with suppress(Unavailable), self.link.attempt() as redis:
            if self._take_room(redis, sum(len(value) + ENTRY_OVERHEAD_BYTES for value in entries.values())):
                batch = redis.pipeline(transaction=False)
                for key, value in entries.items():
                    batch.set(self.prefix + key, value, ex=self._ttl_s)
                batch.execute()

    def drop(self, keys: Sequence[str]) -> None:
        with suppress(Unavailable), self.link.attempt() as redis:
            redis.unlink(*(self.prefix + key for key in keys))

    def _take_room(self, redis: Any, size: int) -> bool:
        """Eviction would break the broker, so its Redis is never filled past the budget or half its own limit."""
        if self._budget is None:
            return True
        if time.monotonic() > self._room_checked_at + 1:
            memory = redis.info("memory")
            limit = min(self._budget, memory.get("maxmemory", 0) // 2 or self._budget)
            self._room, self._room_checked_at = limit - memory["used_memory"], time.monotonic()
        self._room -= size
        return self._room >= 0
