"""The runner's side and the inference process's side of a borrowed network, in one process."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from wordsight.encoders.runtime import Network
from wordsight.inference import shared_networks
from wordsight.shared_memory import clear_buffers, shared_memory


class Echo:
    streams, precision = 1, "f32"

    def __call__(self, *inputs):
        return list(inputs)


@pytest.mark.parametrize("is_lost", [False, True])
def test_large_arrays_go_by_ticket_and_again_by_themselves_if_they_are_lost(monkeypatch, is_lost):
    monkeypatch.setattr(shared_networks, "network", lambda *_: Network(Echo(), {}, None, None, on_gpu=False))
    sizes = []

    def infer(operation, name, items):
        sizes.append(len(message := pickle.dumps(items)))
        if is_lost:
            clear_buffers()
        return operation(SimpleNamespace(settings=None), name, pickle.loads(message))

    name = shared_networks.NetworkName("kind", "model", "revision", "float")
    engine, random = shared_networks._RemoteEngine(infer, shared_memory(), name), np.random.default_rng(0)
    pixels, strided = random.integers(0, 256, (4, 224, 224, 3), np.uint8), random.random((300, 400), np.float32).T
    inputs = pixels, np.arange(7), strided
    for found, expected in zip(engine(*inputs), inputs, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
    assert [size > pixels.nbytes for size in sizes[1:]] == [False] + [True] * is_lost
