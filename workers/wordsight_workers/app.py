"""The Celery app. It delivers chunk ids; the database decides who runs them, and how often."""

import os
from typing import Any
from urllib.parse import urlsplit

import redis

from wordsight.errors import BadInput
from wordsight.settings import Settings

TASK = "wordsight.step"
KEY_PREFIX = "wordsight:"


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


def make_app(settings: Settings) -> Any:
    # Imported here, since commands that send no message should not wait for it.
    from celery import Celery

    # Celery lets these variables override what it is given.
    for name in ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL", "CELERY_RESULT_BACKEND"):
        os.environ.pop(name, None)
    app = Celery("wordsight", broker=redis_url(settings), set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_default_queue="fetch",
        # Together: a busy process reserves nothing that an idle one could run.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        # The sweep sends a dead child's chunk again, and counts its tries; Celery would loop for ever.
        task_reject_on_worker_lost=False,
        # Running work needs no broker, so it carries on while Redis is away.
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            "global_keyprefix": KEY_PREFIX,
            "socket_timeout": 10,
            "socket_connect_timeout": 3,
            "socket_keepalive": True,
        },
        worker_send_task_events=True,
        worker_proc_alive_timeout=60,
        worker_lost_wait=1,
    )
    return app
