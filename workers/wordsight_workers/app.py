"""The Celery app. It delivers chunk ids; the database decides who runs them, and how often."""

import os
import tempfile
from functools import cache, partial
from pathlib import Path

import structlog
from celery import Celery

from wordsight.errors import StoreAway
from wordsight.jobs.engine import step
from wordsight.settings import Settings
from wordsight.store.store import Store
from wordsight_workers.broker import KEY_PREFIX, TASK, Broker, redis_url


def make_app(settings: Settings) -> Celery:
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


def register_step(app: Celery, settings: Settings, place: str, scratch: Path) -> None:
    """Add the one task. `place` marks its leases as this worker's; each child gets a folder in `scratch`."""

    @cache
    def connected() -> tuple[Store, Broker]:
        """Made in the child at its first task: neither connections nor models survive a fork."""
        (own := scratch / str(os.getpid())).mkdir(exist_ok=True)
        tempfile.tempdir = str(own)
        store = Store(settings)
        return store, Broker(store)

    def run(chunk_id: int, job_id: str) -> bool:
        store, broker = connected()
        try:
            return step(store, chunk_id, lambda: broker.dispatch(job_id), place, partial(_abandon, job_id))
        except StoreAway as error:
            structlog.get_logger().warning("chunk left to the sweep", job_id=job_id, cause=str(error))
            return False

    app.task(name=TASK, shared=False)(run)


def _abandon(job_id: str) -> None:
    """Code deep inside a model cannot be interrupted. Celery starts another child."""
    structlog.get_logger().warning("ending this process, whose chunk is no longer wanted", job_id=job_id)
    os._exit(1)
