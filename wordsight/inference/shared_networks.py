"""Lets the job runner use the networks of the inference process beside it, so that `serve` holds each model once.

Batches of pixels and other large arrays go through that process's shared memory, and their tickets over the socket.
"""

from typing import Any, NamedTuple

import numpy as np

from wordsight.encoders.arrays import Array
from wordsight.encoders.int8.plans import Precision
from wordsight.encoders.runtime import Kind, Loader, Network, converted, from_folder, network
from wordsight.errors import Unavailable
from wordsight.inference.operations import Infer, Item, Operation, Result
from wordsight.settings import Settings
from wordsight.shared_memory import SharedMemory, Ticket, shared_memory
from wordsight.store.store import Store

_LEAST_SHARED_BYTES = 200_000
"""A smaller array fits the socket's buffer, so it is sent without waiting for the reader."""


class NetworkName(NamedTuple):
    kind: Kind
    model: str
    revision: str
    precision: Precision


class _SharedArray(NamedTuple):
    ticket: Ticket
    dtype: str
    shape: tuple[int, ...]


def _put(array: Array, memory: SharedMemory) -> Array | _SharedArray:
    if array.nbytes < _LEAST_SHARED_BYTES:
        return array
    return _SharedArray(memory.put(np.ascontiguousarray(array).data), array.dtype.str, array.shape)


def _take(sent: Array | _SharedArray) -> Array | None:
    if not isinstance(sent, _SharedArray):
        return sent
    data = shared_memory().take(sent.ticket)
    return None if data is None else np.frombuffer(data, sent.dtype).reshape(sent.shape)


def _network(store: Store, name: NetworkName) -> Network:
    return network(name.kind, name.model, name.revision, store.settings, name.precision)


def _describe(store: Store, name: NetworkName, _: list[None]) -> list[tuple[int, str]]:
    engine = _network(store, name).engine
    return [(engine.streams, engine.precision)]


def _tokenize(store: Store, name: NetworkName, texts: list[str]) -> list[Any]:
    return list(_network(store, name).tokenize(texts))


def _forward(store: Store, name: NetworkName, sent: list[Array | _SharedArray]) -> list[Array]:
    """The network's outputs, or none if an input was written over before it was taken."""
    inputs = [array for array in map(_take, sent) if array is not None]
    return _network(store, name).submit(*inputs).result() if len(inputs) == len(sent) else []


def remote_loader(infer: Infer, memory: SharedMemory) -> Loader:
    """`memory` is the inference process's. It outlives the runner, whose own is for its pool."""

    def load(kind: Kind, model: str, revision: str, settings: Settings, precision: Precision) -> Network:
        folder = converted(kind, model, revision, settings)
        engine = _RemoteEngine(infer, memory, NetworkName(kind, model, revision, precision))
        return from_folder(folder, engine, engine.tokenize)

    return load


class _RemoteEngine:
    def __init__(self, infer: Infer, memory: SharedMemory, name: NetworkName) -> None:
        self._infer, self._memory, self._name = infer, memory, name
        ((self.streams, self.precision),) = self._ask(_describe, [None])

    def __call__(self, *inputs: Array) -> list[Array]:
        outputs = self._ask(_forward, [_put(array, self._memory) for array in inputs])
        return outputs or self._ask(_forward, list[Array | _SharedArray](inputs))

    def tokenize(self, texts: list[str]) -> list[Any]:
        return self._ask(_tokenize, texts)

    def _ask(self, operation: Operation[NetworkName, Item, Result], items: list[Item]) -> list[Result]:
        try:
            return self._infer(operation, self._name, items)
        except Unavailable as error:
            # As if this process had died: the chunk is tried again, a bounded number of times.
            raise RuntimeError(str(error)) from None
