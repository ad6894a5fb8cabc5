"""A bounded queue that cuts requests into turns by their cost, and merges small ones into batches.

Short and long requests wait apart. In each queue one turn runs at a time, so that what arrives meanwhile forms the
next batch, but a turn that overruns or is set aside does not hold the others up.
"""

import math
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from wordsight.errors import Unavailable
from wordsight.inference.operations import OPERATIONS, Infer, Item, Operation, Options, Result
from wordsight.inference.scheduling import SHORT_S, Rank, RunningTurn, Schedule
from wordsight.turns import Abandoned, caller_is_gone

TURN_S = {Rank.SHORT: 0.5, Rank.LONG: 4.0}
"""The estimated cost of a turn, unless a single item costs more.

A long turn pauses for short ones at each batch of a network, so it can hold enough texts to sort into full batches.
"""
TURN_ITEMS = 512
_OVERRUN_S = {Rank.SHORT: 0.1, Rank.LONG: 1.0}
"""After this long, the next turn starts beside the running one."""
_MOST_AT_WORK = {Rank.SHORT: 3, Rank.LONG: 2}
"""Turns of one operation, which bounds their memory."""
_MOST_ALIKE = 8
"""Turns of one operation with equal options, counting those set aside."""
_CHECK_S = 0.05
_MOST_THREADS = 256


@dataclass(eq=False)
class _Request:
    operation: Operation[Any, Any, Any]
    options: Any
    items: list[Any]
    results: list[Any] = field(default_factory=list)
    error: Exception | None = None
    is_abandoned: bool = False
    answered: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self._costs = [OPERATIONS[self.operation](self.options, item) for item in self.items]
        self.rank = Rank.SHORT if sum(self._costs) < SHORT_S else Rank.LONG
        self.plan_turn()

    def plan_turn(self) -> None:
        """Choose the next items. Turns run in the order of `due`, so cheap ones go first and none waits for ever."""
        start = stop = len(self.results)
        self.cost_s = 0.0
        for cost in self._costs[start : start + TURN_ITEMS]:
            if stop > start and self.cost_s + cost > TURN_S[self.rank]:
                break
            self.cost_s, stop = self.cost_s + cost, stop + 1
        self.next_items = self.items[start:stop]
        self.due = time.monotonic() + self.cost_s

    def is_like(self, other: "_Request") -> bool:
        return (self.operation, self.rank) == (other.operation, other.rank) and self.options == other.options


class Batcher:
    """An `Infer` for many threads."""

    def __init__(self, infer: Infer, max_waiting_items: int) -> None:
        self._infer = infer
        self._room = max_waiting_items
        self._waiting_items = 0
        self._queue: list[_Request] = []
        self._turns: dict[RunningTurn, _Request] = {}
        """The first request of each running batch."""
        self._schedule = Schedule(on_set_aside=self._start_turns)
        self._lock = self._schedule.changed
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "inference")
        self._checked_at = -math.inf

    def __call__(
        self, operation: Operation[Options, Item, Result], options: Options, items: list[Item]
    ) -> list[Result]:
        request = _Request(operation, options, items)
        with self._lock:
            if self._waiting_items and self._waiting_items + len(items) > self._room:
                raise Unavailable("The models are busy with other requests. Try again shortly.")
            self._waiting_items += len(items)
            self._queue.append(request)
            self._start_turns()
        try:
            self._wait(request)
        finally:
            with self._lock:
                self._waiting_items -= len(items)
        if request.error:
            raise request.error
        return request.results

    def for_job(self, operation: Operation[Options, Item, Result], options: Options, items: list[Item]) -> list[Result]:
        """An `Infer` for a job's network batches, which gives way to every request."""
        turn = RunningTurn(self._schedule, Rank.JOB, caller_is_gone.get())
        with turn:
            turn.give_way()
            return self._infer(operation, options, items)

    def _wait(self, request: _Request) -> None:
        while not request.answered.wait(_CHECK_S):
            request.is_abandoned = caller_is_gone.get()()
            with self._lock:
                if request.is_abandoned:
                    self._queue = [other for other in self._queue if other is not request]
                    raise Abandoned
                if time.monotonic() > self._checked_at + _CHECK_S / 2:  # A running turn may have overrun.
                    self._checked_at = time.monotonic()
                    self._start_turns()

    def _start_turns(self) -> None:
        for rank, overrun_s in _OVERRUN_S.items():
            at_work = {turn: first for turn, first in self._turns.items() if first.rank == rank and not turn.is_aside}
            if any(turn.age_s < overrun_s for turn in at_work):
                continue
            busy = [first.operation for first in at_work.values()]
            for request in sorted(self._queue, key=lambda request: request.due):
                if (
                    request.rank == rank
                    and busy.count(request.operation) < _MOST_AT_WORK[rank]
                    and sum(map(request.is_like, self._turns.values())) < _MOST_ALIKE
                ):
                    self._start(request)
                    break

    def _start(self, first: _Request) -> None:
        batch, cost_s, count = [first], first.cost_s, len(first.next_items)
        for other in self._queue:
            fits = cost_s + other.cost_s <= TURN_S[first.rank] and count + len(other.next_items) <= TURN_ITEMS
            if fits and other is not first and first.is_like(other):
                batch.append(other)
                cost_s, count = cost_s + other.cost_s, count + len(other.next_items)
        self._queue = [request for request in self._queue if request not in batch]
        turn = RunningTurn(self._schedule, first.rank, lambda: all(request.is_abandoned for request in batch))
        self._turns[turn] = first
        self._threads.submit(self._take_turn, turn, batch)

    def _take_turn(self, turn: RunningTurn, batch: list[_Request]) -> None:
        try:
            with turn:
                turn.give_way()
                self._run(batch)
        finally:
            with self._lock:
                del self._turns[turn]
                for request in batch:
                    if request.error or request.is_abandoned or len(request.results) == len(request.items):
                        request.answered.set()
                    else:
                        request.plan_turn()
                        self._queue.append(request)
                self._start_turns()

    def _run(self, batch: list[_Request]) -> None:
        items = [item for request in batch for item in request.next_items]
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
        for request in batch:
            request.results += [results.popleft() for _ in request.next_items]
