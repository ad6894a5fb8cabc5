import threading

import pytest

from tests.support.harness import eventually
from tests.support.jobs import drain, expire_leases, submit, waiting
from wordsight.errors import BadInput, Conflict, StoreAway
from wordsight.jobs import control, records
from wordsight.jobs.dispatch import CHUNKS_AHEAD, count_chunks, next_chunk, overlapping_chunk
from wordsight.jobs.engine import step
from wordsight.jobs.leases import claim
from wordsight.maintenance import compaction
from wordsight.schemas.jobs import ItemsQuery
from wordsight.store.tables import jobs
from wordsight_workers.runner import THREADS, Runner

pytestmark = pytest.mark.usefixtures("both_modes", "numbers")


def test_items_pass_through_each_step_and_end_in_order(client, numbers):
    job = client.run("numbers", {"count": 30})
    assert job["counts"] == {"total": 30, "done": 30, "skipped": 0, "failed": 0}
    assert job["result"] == {"values": list(range(0, 60, 2))}
    assert set(numbers.seen.values()) == {1}


def test_retry_runs_only_what_failed(store, numbers):
    numbers.faults.update({3: "fail", 8: "fail"})
    job = drain(store, submit(store))
    assert (job["status"], job["counts"]["failed"]) == ("succeeded", 2)
    assert job["failures"] == [{"cause": "unlucky", "host": "host", "count": 2}]
    first = records.item_page(store, job["id"], ItemsQuery(status="failed", limit=1))
    second = records.item_page(store, job["id"], ItemsQuery(status="failed", cursor=first["next"]))
    assert [item["name"] for item in first["items"] + second["items"]] == ["n3", "n8"]

    numbers.faults.clear()
    numbers.seen.clear()
    control.retry(store, job["id"])
    job = drain(store, job["id"])
    assert job["counts"] == {"total": 10, "done": 10, "skipped": 0, "failed": 0}
    assert job["result"] == {"values": list(range(0, 20, 2))}
    assert set(numbers.seen) == {3, 8}


def test_retry_plans_again_what_failed_in_planning(store, numbers):
    numbers.unreadable.update({2, 7})
    numbers.faults[3] = "fail"
    job_id = submit(store)
    assert drain(store, job_id)["counts"] == {"total": 10, "done": 7, "skipped": 0, "failed": 3}
    numbers.unreadable.remove(2)
    for record in (numbers.faults, numbers.seen, numbers.read):
        record.clear()
    control.retry(store, job_id)
    assert drain(store, job_id)["counts"] == {"total": 10, "done": 9, "skipped": 0, "failed": 1}
    assert (set(numbers.read), set(numbers.seen)) == ({2, 7}, {2, 3})


def test_an_item_that_crashes_its_step_fails_alone_without_its_message(store, numbers):
    numbers.faults[5] = RuntimeError("password=hunter2")
    job = drain(store, submit(store))
    assert job["counts"] == {"total": 10, "done": 9, "skipped": 0, "failed": 1}
    (item,) = records.item_page(store, job["id"], ItemsQuery(status="failed"))["items"]
    assert item["name"] == "n5"
    assert "hunter2" not in str(item)


def test_bad_input_fails_the_job_with_its_message(store, numbers):
    numbers.faults[5] = BadInput("line 6 is wrong")
    job = drain(store, submit(store))
    assert (job["status"], job["error"], job["error_status"]) == ("failed", "line 6 is wrong", 422)


def test_a_job_waits_for_the_store_without_using_up_its_tries(store, numbers):
    numbers.faults[1] = StoreAway("away")
    job_id = submit(store)
    for _ in range(store.settings.max_attempts + 2):
        assert drain(store, job_id)["status"] == "running"
        expire_leases(store)
    numbers.faults.clear()
    assert drain(store, job_id)["counts"]["done"] == 10


def test_a_chunk_is_held_by_one_worker_and_counted_once(store, numbers):
    def stall(_):
        del numbers.faults[0]
        assert claim(store, held) is None
        expire_leases(store)
        assert step(store, held)

    job_id = submit(store, count=4)
    while not (held := next_chunk(store, "extract", [job_id])):
        step(store, waiting(store, job_id))
    numbers.faults[0] = stall
    step(store, held)

    assert not step(store, held)
    assert numbers.seen[0] == 2
    assert drain(store, job_id)["counts"] == {"total": 4, "done": 4, "skipped": 0, "failed": 0}


def test_cancel_stops_a_running_step_and_retry_takes_the_job_up(store, numbers):
    numbers.faults[5] = lambda run: eventually(run.check)
    job_id = submit(store)
    worker = threading.Thread(target=drain, args=(store, job_id))
    worker.start()
    eventually(lambda: numbers.seen[5])
    control.cancel(store, job_id)
    worker.join()
    job = records.show(store, job_id)
    assert (job["status"], job["counts"]["done"]) == ("cancelled", 4)

    numbers.faults.clear()
    control.retry(store, job_id)
    assert drain(store, job_id)["counts"]["done"] == 10
    assert numbers.seen[0] == 1


def test_resuming_plans_again_without_adding_an_item_twice(store):
    job_id = submit(store)
    step(store, waiting(store, job_id))
    assert submit(store, resume=True) == job_id
    assert submit(store, count=11, resume=True) != job_id
    assert drain(store, job_id)["counts"] == {"total": 10, "done": 10, "skipped": 0, "failed": 0}
    assert submit(store, resume=True) != job_id


def test_an_idempotency_key_starts_one_job(store):
    assert submit(store, idempotency_key="k") == submit(store, idempotency_key="k")
    with pytest.raises(Conflict):
        submit(store, count=3, idempotency_key="k")


def test_stopping_a_runner_costs_its_chunks_no_try(store, numbers):
    numbers.faults[0] = lambda run: eventually(run.check)
    job_id = submit(store, count=1)
    for stops in range(store.settings.max_attempts + 1):
        runner = Runner(store).start()
        eventually(lambda stops=stops: numbers.seen[0] > stops)
        runner.stop()
        runner.join(30)
    numbers.faults.clear()
    assert drain(store, job_id)["counts"]["done"] == 1


def test_compact_forgets_the_items_only_of_old_jobs_with_nothing_to_retry(store, numbers):
    whole = drain(store, submit(store))["id"]
    numbers.faults[3] = "fail"
    partial = drain(store, submit(store))["id"]

    def kept():
        compaction.drop_old_work(store, lambda: None)
        return [len(records.item_page(store, job_id, ItemsQuery())["items"]) for job_id in (whole, partial)]

    assert kept() == [10, 10]
    with store.db.write() as connection:
        connection.execute(jobs.update().values(finished_at=0))
    assert kept() == [0, 10]


def test_a_worker_that_also_extracts_fetches_only_a_little_ahead(store, numbers):
    job_id = submit(store, count=40)
    while chunk_id := next_chunk(store, "fetch", [job_id], paced=True):
        step(store, chunk_id)
    assert count_chunks(store, job_id, "extract") == CHUNKS_AHEAD
    assert next_chunk(store, "fetch", [job_id]) is not None


def test_a_spare_thread_takes_only_untried_chunks_of_a_job_that_is_extracting(store, numbers):
    busy, other = submit(store, count=40), submit(store, count=41)
    for job_id in (other, busy):
        while chunk_id := next_chunk(store, "fetch", [job_id]):
            step(store, chunk_id)
    assert overlapping_chunk(store, "extract", [busy, other]) is None

    claim(store, next_chunk(store, "extract", [busy]))
    second = overlapping_chunk(store, "extract", [busy, other])
    assert second == next_chunk(store, "extract", [busy])

    claim(store, second).release(delay_s=0, count_try=True)
    assert next_chunk(store, "extract", [busy]) == second
    assert overlapping_chunk(store, "extract", [busy, other]) > second


def test_of_many_idle_threads_one_at_a_time_looks_for_work(store, numbers, monkeypatch):
    lookers = []

    def look(store, queue, job_ids, paced):
        lookers.append(threading.get_ident())

    monkeypatch.setattr("wordsight_workers.runner.next_chunk", look)
    monkeypatch.setitem(THREADS, "fetch", 48)
    runner = Runner(store, queues=("fetch",)).start()
    try:
        eventually(lambda: runner.wake() or len(lookers) >= 3)
    finally:
        runner.stop()
        runner.join(10)
    assert len(set(lookers)) == 1
