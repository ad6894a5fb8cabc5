"""Running an operation in this process."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from wordsight.store.store import Store

Infer = Callable[[str, dict[str, Any], list[Any]], list[Any]]
"""(operation, options, items) to one result per item. All of these must survive msgpack: no arrays, no tuples."""


def in_process(store: Store) -> Infer:
    def infer(operation: str, options: dict[str, Any], items: list[Any]) -> list[Any]:
        return list(import_module(f"wordsight.inference.{operation}").run(store, options, items))

    return infer
