"""Lends the inference process's networks to the job runner beside it, so that `serve` holds each model once."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from wordsight.encoders.arrays import Array
from wordsight.encoders.runtime import Kind, Loader, Network, converted, from_folder, network
from wordsight.errors import Unavailable
from wordsight.inference.operations import Infer
from wordsight.settings import Settings


def lender(settings: Settings) -> Infer:
    """Answers on the caller's thread. Each network takes its turns between jobs' batches and requests'."""

    def answer(operation: str, options: dict[str, Any], items: list[Any]) -> list[Any]:
        lent = network(options["kind"], options["model"], options["revision"], settings)
        match operation:
            case "describe":
                return [lent.engine.streams, lent.engine.precision]
            case "tokenize":
                return list(lent.tokenize(items))
            case _:
                return [_packed(output) for output in lent.submit(*map(_unpacked, items)).result()]

    return answer


def borrower(infer: Infer) -> Loader:
    def load(kind: Kind, model: str, revision: str, settings: Settings) -> Network:
        folder = converted(kind, model, revision, settings)

        def ask(operation: str, items: list[Any]) -> list[Any]:
            try:
                return infer(operation, {"kind": kind, "model": model, "revision": revision}, items)
            except Unavailable as error:
                # As if this process had died: the chunk is tried again, a bounded number of times.
                raise RuntimeError(str(error)) from None

        return from_folder(folder, _BorrowedEngine(ask), lambda texts: ask("tokenize", texts))

    return load


class _BorrowedEngine:
    def __init__(self, ask: Callable[[str, list[Any]], list[Any]]) -> None:
        self._ask = ask
        self.streams, self.precision = ask("describe", [])

    def __call__(self, *inputs: Array) -> list[Array]:
        return [_unpacked(output) for output in self._ask("run", [_packed(array) for array in inputs])]


def _packed(array: Array) -> bytes:
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def _unpacked(data: bytes) -> Array:
    return np.asarray(np.load(io.BytesIO(data)))
