"""Finding the kinds of job: each module of a subject's `jobs` package defines one as `KIND`."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import wordsight
from wordsight.errors import BadInput
from wordsight.jobs.kind import Kind


@cache
def kind_modules() -> dict[str, str]:
    """The name of each kind's module, found without importing any."""
    folders = Path(wordsight.__file__).parent.glob("*/jobs")
    found = {
        module.name.replace("_", "-"): f"wordsight.{folder.parent.name}.jobs.{module.name}"
        for folder in folders
        for module in pkgutil.iter_modules([str(folder)])
    }
    return dict(sorted(found.items()))


def kind_names() -> tuple[str, ...]:
    return tuple(kind_modules())


def kind_module(name: str) -> ModuleType:
    if name not in kind_modules():
        raise BadInput(f"kind: there is no {name!r}. Choose from: {', '.join(kind_names())}.")
    return import_module(kind_modules()[name])


def find_kind(name: str) -> Kind[Any]:
    kind: Kind[Any] = kind_module(name).KIND
    return kind
