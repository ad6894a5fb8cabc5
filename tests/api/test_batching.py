import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.harness import eventually
from wordsight.errors import BadInput, Unavailable
from wordsight.inference.batching import TURN_ITEMS, Batcher


class Model:
    """Doubles numbers, and holds its first batch until told to go on."""

    def __init__(self):
        self.batches = []
        self.go = threading.Event()

    def __call__(self, operation, options, items):
        self.batches.append(items)
        self.go.wait()
        if None in items:
            raise BadInput("not a number")
        return [item * 2 for item in items]


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def ask(model):
    """Send a request from another thread, and return once it is running or waiting."""
    batcher = Batcher(model, max_waiting_items=2000)

    def ask(items, **options):
        queued = len(batcher._queue) + len(model.batches)
        future = pool.submit(batcher, "double", options, items)
        eventually(lambda: future.done() or (model.batches and len(batcher._queue) + len(model.batches) > queued))
        return future

    with ThreadPoolExecutor(8) as pool:
        yield ask
        model.go.set()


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


def test_a_large_request_lets_a_small_one_in(model, ask):
    large, small = ask(list(range(TURN_ITEMS * 3))), ask([-1])
    model.go.set()
    assert large.result() == list(range(0, TURN_ITEMS * 6, 2))
    assert small.result() == [-2]
    assert model.batches[1] == [-1]


def test_a_full_queue_refuses_at_once(ask):
    ask([0] * 1500)
    assert isinstance(ask([0] * 501).exception(), Unavailable)
