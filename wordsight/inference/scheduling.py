"""Which of the running turns goes first: short requests, then long ones, then jobs."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum

from wordsight.turns import Abandoned, current_turn


class Rank(IntEnum):
    SHORT = 0
    LONG = 1
    JOB = 2


SHORT_S = 1.0
"""A request is short if its estimated cost is under this, and until a turn of it has taken this long."""
_LONGEST_PAUSE_S = {Rank.SHORT: 0, Rank.LONG: 0.5, Rank.JOB: 1.0}
"""At each step, so that all work advances under any load."""


class Schedule:
    """The running turns. `changed` guards them, and `on_set_aside` is called with it held."""

    def __init__(self, on_set_aside: Callable[[], None]) -> None:
        self.running: list[RunningTurn] = []
        self.changed = threading.Condition()
        self.on_set_aside = on_set_aside


class RunningTurn:
    """Counts as running from when it is made until its `with` block ends."""

    def __init__(self, schedule: Schedule, rank: Rank, is_abandoned: Callable[[], bool]) -> None:
        self._schedule, self._rank, self._is_abandoned = schedule, rank, is_abandoned
        self._started = time.monotonic()
        self._asides = 0
        with schedule.changed:
            schedule.running.append(self)

    @property
    def age_s(self) -> float:
        return time.monotonic() - self._started

    @property
    def rank(self) -> Rank:
        return max(self._rank, Rank.LONG) if self.age_s > SHORT_S else self._rank

    @property
    def is_aside(self) -> bool:
        return self._asides > 0

    def give_way(self) -> None:
        def is_first() -> bool:
            return all(other.is_aside or other.rank >= self.rank for other in self._schedule.running)

        with self._schedule.changed:
            self._schedule.changed.wait_for(is_first, _LONGEST_PAUSE_S[self.rank])
        if self._is_abandoned():
            raise Abandoned

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        with self._schedule.changed:
            self._asides += 1
            self._schedule.on_set_aside()
            self._schedule.changed.notify_all()
        try:
            yield
        finally:
            with self._schedule.changed:
                self._asides -= 1

    def __enter__(self) -> None:
        self._token = current_turn.set(self)

    def __exit__(self, *_: object) -> None:
        current_turn.reset(self._token)
        with self._schedule.changed:
            self._schedule.running.remove(self)
            self._schedule.changed.notify_all()
