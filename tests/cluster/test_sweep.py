"""Sending and sweeping on a real Redis, with the test standing in for the workers."""

import base64
import json
import socket
from contextlib import closing

import pytest
from sqlalchemy import select

from benchmarks.rig import Rig, until
from wordsight.errors import BadInput
from wordsight.jobs.dispatch import WINDOW, jobs_to_send, queue_depths, running_chunks
from wordsight.jobs.leases import claim, jobs_by_worker
from wordsight.jobs.presence import Worker, live_workers
from wordsight.settings import Settings
from wordsight.store.store import Store
from wordsight.store.tables import chunks, jobs, workers
from wordsight_workers.app import KEY_PREFIX, redis_url
from wordsight_workers.broker import Broker
from wordsight_workers.sweep import Sweeper

QUEUE = f"{KEY_PREFIX}extract"


@pytest.fixture
def rig(servers):
    with Rig(servers, lease_s=0.3) as rig:
        rig.client = rig.enter_context(servers.redis.client())
        rig.sweeper = rig.enter_context(closing(Sweeper(rig.store, Worker("here", ["extract"], "1", 0))))
        yield rig


def add_job(rig, job_id, count):
    with rig.store.db.write() as connection:
        connection.execute(jobs.insert().values(id=job_id, kind="backfill", params={}, trusted=True))
        connection.execute(chunks.insert(), [{"job_id": job_id, "phase": "items", "queue": "extract"}] * count)


def arguments(message):
    return json.loads(base64.b64decode(json.loads(message)["body"]))[0]


def queued(rig):
    """Each message's chunk id and job id, front first."""
    return [arguments(message) for message in reversed(rig.client.lrange(QUEUE, 0, -1))]


def test_a_small_job_waits_behind_one_window_of_a_large_one(rig):
    for job_id, count in (("a", 100), ("b", 1)):
        add_job(rig, job_id, count)
        rig.broker.dispatch(job_id)
        rig.broker.dispatch(job_id)
    assert queued(rig) == [*([number, "a"] for number in range(1, WINDOW + 1)), [101, "b"]]
    assert queue_depths(rig.store) == {"fetch": 0, "extract": 101, "train": 0}


def test_messages_that_merely_wait_are_not_sent_again(rig):
    add_job(rig, "a", 3)
    rig.sweeper.tick()
    with rig.store.db.read() as connection:
        connection.exec_driver_sql("SELECT pg_sleep(0.3)")
    rig.sweeper.tick()
    assert queued(rig) == [[1, "a"], [2, "a"], [3, "a"]]


def test_a_lost_message_is_sent_again_though_its_queue_never_empties(rig):
    add_job(rig, "b", 1)
    rig.broker.dispatch("b")
    rig.client.rpop(QUEUE)
    add_job(rig, "a", 10_000)
    rig.broker.dispatch("a")

    def work_on_one():
        chunk_id, job_id = arguments(rig.client.rpop(QUEUE))
        with claim(rig.store, chunk_id).committing():
            pass
        rig.sweeper.tick()
        assert rig.client.llen(QUEUE)
        return job_id == "b" or [1, "b"] in queued(rig)

    assert until(work_on_one, patience_s=60)


def test_a_redis_that_accepts_and_never_answers_holds_no_sender_for_ever(rig):
    add_job(rig, "a", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"
        settings = Settings(database_url=rig.variables["WORDSIGHT_DATABASE_URL"], redis_url=url)
        with closing(Store(settings)) as store, closing(Broker(store)) as broker:
            broker.dispatch("a")
    assert rig.store.db.first(select(chunks.c.sent_at)).sent_at is None
    assert jobs_to_send(rig.store) == ["a"]


def test_live_workers_show_their_jobs_and_silent_ones_drop_out(rig):
    add_job(rig, "a", 2)
    with rig.store.db.write() as connection:
        connection.execute(workers.insert().values(**Worker("gone", ["train"], "1", 0)._asdict(), seen_at=0))
    rig.sweeper.tick()
    with claim(rig.store, 1, "here").renewed():
        assert live_workers(rig.store) == [Worker("here", ["extract"], "1", 0)]
        assert jobs_by_worker(rig.store) == {"here": ["a"]}
        assert until(lambda: running_chunks(rig.store)["extract"]) == 1
    rig.sweeper.close()
    assert not rig.store.db.all(select(workers))


def test_tls_checks_the_certificate_unless_the_url_says_otherwise():
    assert redis_url(Settings(redis_url="rediss://host/0")) == "rediss://host/0?ssl_cert_reqs=required"
    assert redis_url(Settings(redis_url="rediss://host?ssl_cert_reqs=none")) == "rediss://host?ssl_cert_reqs=none"
    with pytest.raises(BadInput, match="WORDSIGHT_REDIS_URL"):
        redis_url(Settings(redis_url="amqp://host"))
