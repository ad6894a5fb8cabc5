"""The one place that sends messages to Redis, always after the chunks that they name are committed."""

import threading
import time
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import orjson
import redis
import structlog
from redis.backoff import NoBackoff
from redis.retry import Retry

from wordsight.errors import BadInput, Unavailable
from wordsight.jobs.dispatch import Message, send_waiting
from wordsight.jobs.kind import Queue
from wordsight.settings import Settings
from wordsight.store.store import Store

TASK = "wordsight.step"
KEY_PREFIX = "wordsight:"
TIMEOUTS = {"socket_timeout": 2, "socket_connect_timeout": 1}
REST_S = 3

log = structlog.get_logger()


def redis_url(settings: Settings) -> str:
    if settings.redis_url is None:
        raise BadInput("WORDSIGHT_REDIS_URL is not set, so jobs run without Celery.")
    url = settings.redis_url.get_secret_value()
    try:
        redis.connection.parse_url(url)  # type: ignore[no-untyped-call]
        scheme = urlsplit(url).scheme
    except ValueError:
        scheme = ""
    if scheme not in ("redis", "rediss"):
        raise BadInput("WORDSIGHT_REDIS_URL must look like redis://:password@host:6379/0")
    if scheme == "rediss" and "ssl_cert_reqs" not in url:
        # Left unsaid, Celery would not check the server's certificate.
        url += f"{'&' if '?' in url else '?'}ssl_cert_reqs=required"
    return url


def connect(url: str) -> Any:
    """A Redis client that gives up quickly."""
    return redis.Redis.from_url(url, retry=Retry(NoBackoff(), 1), **TIMEOUTS)


class Broker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._resting_until = 0.0
        self._lock = threading.Lock()
        self._connection: Any = None

    def dispatch(self, job_id: str) -> None:
        """Send a job's waiting chunks. Whatever cannot be sent now is left to the workers' sweep."""
        if time.monotonic() < self._resting_until:
            return
        try:
            send_waiting(self._store, self._send, job_id)
        except Unavailable as error:
            log.warning("chunks not sent yet", job_id=job_id, cause=str(error))

    def close(self) -> None:
        if self._connection is not None:
            self._connection.release()
            self._connection = None

    @cached_property
    def _app(self) -> Any:
        from wordsight_workers.app import make_app

        return make_app(self._store.settings)

    def _send(self, messages: list[Message]) -> None:
        from kombu.exceptions import KombuError

        with self._lock:
            if time.monotonic() < self._resting_until:
                raise Unavailable("Redis was not answering a moment ago.")
            try:
                if self._connection is None:
                    self._connection = self._app.connection_for_write(transport_options=TIMEOUTS | {"max_retries": 0})
                producer = self._app.amqp.Producer(self._connection, auto_declare=False)
                for message in messages:
                    # The default exchange needs no routing table in Redis, so a flush loses no later message.
                    route = {"queue": message.queue, "exchange": "", "routing_key": message.queue, "declare": ()}
                    options = {"producer": producer, "retry": False, "headers": {"sent_at": message.sent_at}}
                    self._app.send_task(
                        TASK, (message.chunk_id, message.job_id), ignore_result=True, **route, **options
                    )
            except (KombuError, redis.RedisError, OSError) as error:
                self._resting_until = time.monotonic() + REST_S
                if self._connection is not None:
                    self._connection.collect()
                    self._connection = None
                raise Unavailable(f"Redis is not answering ({type(error).__name__}).") from None


def oldest_sent_at(client: Any, queue: Queue) -> float | None:
    """When the message at the front of a queue was sent, by the database's clock."""
    message = client.lindex(KEY_PREFIX + queue, -1)
    return None if message is None else float(orjson.loads(message)["headers"].get("sent_at", 0))
