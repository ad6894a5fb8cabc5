"""Who may call a route, and how often."""

import time

from wordsight.errors import RateLimited, Unauthorized
from wordsight.schemas.registry import Scope
from wordsight.store import keys
from wordsight.store.store import Store

CALLER_KEY = "wordsight.key"
"""Where a request's environ holds the key that it was admitted with."""


class Gate:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._used: dict[str, tuple[int, int]] = {}

    def admit(self, authorization: str, scope: Scope) -> keys.Key:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise Unauthorized(
                "Send an API key as `Authorization: Bearer KEY` (WORDSIGHT_API_KEY for the command line)."
            )
        key = keys.authenticate(self._store, token.strip())
        key.require(scope)
        # Counted here, since the `limits` library starts a thread every 10 ms and slows cached requests by a quarter.
        minute = int(time.time() // 60)
        last_minute, used = self._used.get(key.id, (minute, 0))
        used = used + 1 if last_minute == minute else 1
        self._used[key.id] = minute, used
        if used > (limit := self._store.settings.max_requests_per_minute):
            raise RateLimited(
                f"This key has made over {limit:,} requests this minute (WORDSIGHT_MAX_REQUESTS_PER_MINUTE)."
            )
        return key
