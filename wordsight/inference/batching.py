"""A bounded queue that merges requests into batches and shares the models fairly between them."""

import threading
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from wordsight.errors import Unavailable
from wordsight.inference.operations import Infer, Item, Operation, Options, Result

TURN_ITEMS = 512
"""A large request goes to the back of the queue after this many items, so that small ones are not held up."""


@dataclass(eq=False)
class _Request:
    operation: Operation[Any, Any, Any]
    options: Any
    items: list[Any]
    results: list[Any] = field(default_factory=list)
    error: Exception | None = None
    answered: threading.Event = field(default_factory=threading.Event)

    def next_items(self) -> list[Any]:
        return self.items[len(self.results) : len(self.results) + TURN_ITEMS]


class Batcher:
    """An `Infer` for many threads. Whatever arrives while one batch runs forms the next, so nothing waits idly."""

    def __init__(self, infer: Infer, max_waiting_items: int) -> None:
        self._infer = infer
        self._room = max_waiting_items
        self._waiting_items = 0
        self._queue: deque[_Request] = deque()
        self._arrival = threading.Condition()
        threading.Thread(target=self._work, name="inference", daemon=True).start()

    def __call__(
        self, operation: Operation[Options, Item, Result], options: Options, items: list[Item]
    ) -> list[Result]:
        request = _Request(operation, options, items)
        with self._arrival:
            if self._waiting_items and self._waiting_items + len(items) > self._room:
                raise Unavailable("The models are busy with other requests. Try again shortly.")
            self._waiting_items += len(items)
            self._queue.append(request)
            self._arrival.notify()
        request.answered.wait()
        with self._arrival:
            self._waiting_items -= len(items)
        if request.error:
            raise request.error
        return request.results

    def _work(self) -> None:
        while True:
            batch = self._take()
            self._run(batch)
            for request in batch:
                if request.error or len(request.results) == len(request.items):
                    request.answered.set()
                else:
                    with self._arrival:
                        self._queue.append(request)

    def _take(self) -> list[_Request]:
        with self._arrival:
            self._arrival.wait_for(lambda: self._queue)
            first = self._queue.popleft()
            batch, size = [first], len(first.next_items())
            for other in list(self._queue):
                alike = (other.operation, other.options) == (first.operation, first.options)
                if alike and size + len(other.next_items()) <= TURN_ITEMS:
                    self._queue.remove(other)
                    batch.append(other)
                    size += len(other.next_items())
            return batch

    def _run(self, batch: list[_Request]) -> None:
        shares = [request.next_items() for request in batch]
        items = [item for share in shares for item in share]
        try:
            results = deque(self._infer(batch[0].operation, batch[0].options, items))
            assert len(results) == len(items), f"{batch[0].operation} must give one result per item"
        except Exception as error:
            if len(batch) == 1:
                batch[0].error = error
            else:
                # One request's fault must not fail those that it was merged with.
                for request in batch:
                    self._run([request])
            return
        for request, share in zip(batch, shares, strict=True):
            request.results += [results.popleft() for _ in share]
