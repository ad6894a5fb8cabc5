"""A connection to Redis that gives up quickly. The cache, the broker and the hosts' limits all go on without it."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wordsight.errors import Misconfigured, Unavailable

BACKOFF_S = 3


class RedisLink:
    """After a failure Redis is not tried for a few seconds, so that callers do not queue on its timeouts."""

    def __init__(self, url: str) -> None:
        # Imported here, since embedded mode never needs it.
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        self._client = redis.Redis.from_url(
            url, socket_timeout=1, socket_connect_timeout=1, retry=Retry(NoBackoff(), 1)
        )
        self._errors: tuple[type[Exception], ...] = redis.RedisError, OSError
        self._password_error = redis.AuthenticationError
        self._failure: Unavailable | None = None
        self._retry_at = 0.0

    @contextmanager
    def attempt(self, *other_errors: type[Exception]) -> Iterator[Any]:
        """Give the client. Raise Unavailable if the block fails with Redis's errors or these, or lately did."""
        if self._failure and time.monotonic() < self._retry_at:
            raise type(self._failure)(*self._failure.args)
        try:
            yield self._client
        except self._errors + other_errors as error:
            if isinstance(error, self._password_error):
                self._failure = Misconfigured("Redis refuses the user name or password in its URL.")
            else:
                self._failure = Unavailable(f"Redis is not answering ({type(error).__name__}).")
            logging.getLogger(__name__).warning("%s", self._failure)
            self._retry_at = time.monotonic() + BACKOFF_S
            raise self._failure from None

    def check(self) -> None:
        with self.attempt() as client:
            client.ping()

    def close(self) -> None:
        self._client.close()
