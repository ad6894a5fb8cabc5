import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.harness import eventually
from wordsight import turns
from wordsight.encoders.cache import once
from wordsight.encoders.runtime import Network
from wordsight.errors import BadInput, Unavailable
from wordsight.inference import batching, scheduling
from wordsight.inference.batching import TURN_S, Batcher
from wordsight.inference.operations import operation
from wordsight.inference.scheduling import Rank

NEVER_S = 600


class Model:
    """Doubles numbers, and holds each batch until told to go on. An item that is a function is called instead."""

    def __init__(self):
        self.batches = []
        self.go = threading.Event()

    def __call__(self, operation, options, items):
        self.batches.append(items)
        if items and callable(items[0]):
            return [item() for item in items]
        self.go.wait()
        if None in items:
            raise BadInput("not a number")
        return [item * 2 for item in items]


@operation(lambda options, _item: options.get("cost_s", 1e-4))
def double(_store, _options, _items):
    """Stands in the table for `Model`."""


@pytest.fixture(autouse=True)
def _no_clock(monkeypatch):
    """Nothing overruns and no pause ends by itself, unless a test says so."""
    monkeypatch.setattr(batching, "_OVERRUN_S", {Rank.SHORT: NEVER_S, Rank.LONG: NEVER_S})
    monkeypatch.setattr(scheduling, "_LONGEST_PAUSE_S", dict.fromkeys(Rank, NEVER_S))
    monkeypatch.setattr(scheduling, "SHORT_S", NEVER_S)


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def batcher(model):
    return Batcher(model, max_waiting_items=2000)


@pytest.fixture
def pool(model):
    with ThreadPoolExecutor(8) as pool:
        yield pool
        model.go.set()


@pytest.fixture
def ask(batcher, model, pool):
    """Send a request from another thread, and return once it is running or waiting."""

    def ask(items, gone=lambda: False, **options):
        def send():
            turns.caller_is_gone.set(gone)
            return batcher(double, options, items)

        before = batcher._waiting_items
        future = pool.submit(send)
        eventually(lambda: future.done() or (model.batches and batcher._waiting_items > before))
        return future

    return ask


def test_waiting_requests_with_equal_options_share_a_batch(model, ask):
    futures = [ask([1]), ask([2, 3]), ask([4], model="other"), ask([5])]
    model.go.set()
    assert [future.result() for future in futures] == [[2], [4, 6], [8], [10]]
    assert model.batches == [[1], [2, 3, 5], [4]]


def test_a_bad_request_does_not_fail_its_batch_mates(model, ask):
    _, bad, good = ask([1]), ask([None]), ask([3])
    model.go.set()
    assert good.result() == [6]
    assert isinstance(bad.exception(), BadInput)


def test_long_requests_take_turns_by_cost(model, ask):
    first, second = ask(list(range(6)), cost_s=TURN_S[Rank.LONG] / 2), ask([7, 8, 9], cost_s=TURN_S[Rank.LONG])
    model.go.set()
    assert (first.result(), second.result()) == ([0, 2, 4, 6, 8, 10], [14, 16, 18])
    assert sorted(model.batches) == [[0, 1], [2, 3], [4, 5], [7], [8], [9]]
    assert model.batches.index([7]) < model.batches.index([4, 5])


def test_a_short_request_is_answered_during_one_long_item(ask):
    long = ask([1], cost_s=60)
    assert ask([lambda: "short"]).result(60) == ["short"]
    assert not long.done()


def test_a_turn_that_overruns_its_estimate_does_not_hold_the_queue(ask):
    slow, quick = ask([1]), ask([lambda: "quick"])
    assert not quick.done()
    batching._OVERRUN_S[Rank.SHORT] = 0
    assert quick.result(60) == ["quick"]
    assert not slow.done()


def test_loading_a_model_does_not_hold_the_queue(model, ask):
    loading = [ask([lambda: once(model, model.go.wait)]) for _ in range(4)]
    assert ask([lambda: "loaded"]).result(60) == ["loaded"]
    assert not any(future.done() for future in loading)


def test_long_work_and_jobs_pause_for_a_short_request(batcher, model, ask, pool):
    short, long = ask([1]), ask([lambda: "long"], cost_s=60)
    job = pool.submit(batcher.for_job, double, {}, [lambda: "job"])
    eventually(lambda: len(batcher._schedule.running) == 3)
    assert model.batches == [[1]]
    model.go.set()
    assert [future.result() for future in (short, long, job)] == [[2], ["long"], ["job"]]
    assert [batch[0]() for batch in model.batches[1:]] == ["long", "job"]


def test_a_network_runs_a_short_request_before_the_waiting_batches_of_a_long_one(model, ask):
    ran = []

    def engine(name):
        ran.append(name)
        model.go.wait()

    engine.streams = 1
    network = Network(engine, {}, None, None, on_gpu=False)
    (long,) = ask([lambda: [network.submit("long") for _ in range(3)]], cost_s=60).result()
    eventually(lambda: ran)
    ask([lambda: network.submit("short")]).result()
    model.go.set()
    long[-1].result()
    assert ran == ["long", "short", "long", "long"]


def test_abandoned_work_stops_whether_it_waits_or_runs(batcher, model, ask):
    gone = threading.Event()
    running = ask([lambda: eventually(turns.give_way)] * 2, gone.is_set, cost_s=60)
    waiting = ask([1], gone.is_set, cost_s=60)
    batching._OVERRUN_S.pop(Rank.LONG)  # So that the second cannot start before it notices.
    gone.set()
    assert [type(future.exception(60)) for future in (running, waiting)] == [turns.Abandoned] * 2
    eventually(lambda: not batcher._turns)
    assert (len(model.batches), batcher._queue, batcher._waiting_items) == (1, [], 0)


def test_a_full_queue_refuses_at_once(ask):
    ask([0] * 1500)
    assert isinstance(ask([0] * 501).exception(), Unavailable)
