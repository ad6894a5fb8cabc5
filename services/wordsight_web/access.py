"""Who may call a route, and how often."""

import math
import time
from functools import cached_property
from typing import Any

from werkzeug.exceptions import TooManyRequests

from wordsight.errors import Unauthorized
from wordsight.schemas.registry import Scope
from wordsight.store import keys
from wordsight.store.store import Store

CALLER_KEY = "wordsight.key"
"""Where a request's environ holds the key that it was admitted with."""


class Gate:
    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def _rate(self) -> tuple[Any, Any]:
        """The counter and its limit. The command line admits nobody, and so does not wait for this import."""
        import limits

        counter = limits.strategies.FixedWindowRateLimiter(limits.storage.MemoryStorage())
        return counter, limits.RateLimitItemPerMinute(self._store.settings.max_requests_per_minute)

    def admit(self, authorization: str, scope: Scope) -> keys.Key:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise Unauthorized(
                "Send an API key as `Authorization: Bearer KEY` (WORDSIGHT_API_KEY for the command line)."
            )
        key = keys.authenticate(self._store, token.strip())
        key.require(scope)
        counter, limit = self._rate
        if not counter.hit(limit, key.id):
            raise TooManyRequests(
                f"This key has made over {limit.amount:,} requests this minute (WORDSIGHT_MAX_REQUESTS_PER_MINUTE).",
                retry_after=max(1, math.ceil(counter.get_window_stats(limit, key.id).reset_time - time.time())),
            )
        return key
