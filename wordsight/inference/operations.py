"""Operations: typed functions that need a network, and so run wherever the networks are loaded."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from wordsight.store.store import Store

Options = TypeVar("Options")
Item = TypeVar("Item")
Result = TypeVar("Result")

Operation = Callable[[Store, Options, list[Item]], list[Result]]
"""Gives one result for each item. Requests with equal options are merged into one call."""

OPERATIONS: dict[Operation[Any, Any, Any], Callable[[Any, Any], float]] = {}
"""Each operation, with its estimate of the seconds that one item takes on two cores."""


def operation(
    cost_s: Callable[[Options, Item], float],
) -> Callable[[Operation[Options, Item, Result]], Operation[Options, Item, Result]]:
    """Put a module-level function in the table. Its module is imported by web processes, so it must be light."""

    def register(function: Operation[Options, Item, Result]) -> Operation[Options, Item, Result]:
        OPERATIONS[function] = cost_s
        return function

    return register


class Infer(Protocol):
    """Runs an operation, in this process or in the inference process."""

    def __call__(
        self, operation: Operation[Options, Item, Result], options: Options, items: list[Item], /
    ) -> list[Result]: ...


def in_process(store: Store) -> Infer:
    def infer(operation: Operation[Options, Item, Result], options: Options, items: list[Item]) -> list[Result]:
        return operation(store, options, items)

    return infer
