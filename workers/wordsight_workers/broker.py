"""The one place that sends messages to Redis, always after the chunks that they name are committed."""

import threading
from functools import cached_property
from typing import Any

import orjson
import structlog

from wordsight.errors import Misconfigured, Unavailable
from wordsight.jobs.dispatch import Message, send_waiting
from wordsight.jobs.kind import Queue
from wordsight.redis_link import RedisLink
from wordsight.store.store import Store
from wordsight_workers.app import KEY_PREFIX, TASK, make_app, redis_url

SEND_OPTIONS = {"socket_timeout": 2, "socket_connect_timeout": 1, "max_retries": 0}

log = structlog.get_logger()


class Broker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.link = RedisLink(redis_url(store.settings))
        self._lock = threading.Lock()
        self._connection: Any = None

    def check_password(self) -> None:
        """Raise if Redis refuses us. One that is merely away will return by itself, so that is no error."""
        try:
            self.link.check()
        except Misconfigured as error:
            raise Misconfigured(f"{error} Correct WORDSIGHT_REDIS_URL.") from None
        except Unavailable:
            pass

    def dispatch(self, job_id: str) -> None:
        """Send a job's waiting chunks. Whatever cannot be sent now is left to the workers' sweep."""
        try:
            send_waiting(self._store, self._send, job_id)
        except Unavailable as error:
            log.warning("chunks not sent yet", job_id=job_id, cause=str(error))

    def oldest_sent_at(self, queue: Queue) -> float | None:
        """When the message at the front of a queue was sent, by the database's clock."""
        with self.link.attempt() as redis:
            message = redis.lindex(KEY_PREFIX + queue, -1)
        return None if message is None else float(orjson.loads(message)["headers"].get("sent_at", 0))

    def close(self) -> None:
        self.link.close()
        if self._connection is not None:
            self._connection.release()
            self._connection = None

    @cached_property
    def _app(self) -> Any:
        return make_app(self._store.settings)

    def _send(self, messages: list[Message]) -> None:
        from kombu.exceptions import KombuError

        with self._lock:
            try:
                with self.link.attempt(KombuError):
                    self._publish(messages)
            except Unavailable:
                if self._connection is not None:
                    self._connection.collect()
                    self._connection = None
                raise

    def _publish(self, messages: list[Message]) -> None:
        if self._connection is None:
            self._connection = self._app.connection_for_write(transport_options=SEND_OPTIONS)
        producer = self._app.amqp.Producer(self._connection, auto_declare=False)
        for message in messages:
            # The default exchange needs no routing table in Redis, so a flush loses no later message.
            route = {"queue": message.queue, "exchange": "", "routing_key": message.queue, "declare": ()}
            options = {"producer": producer, "retry": False, "headers": {"sent_at": message.sent_at}}
            self._app.send_task(TASK, (message.chunk_id, message.job_id), ignore_result=True, **route, **options)
