"""The routes, one module an area, found by name."""

import pkgutil
from collections.abc import Iterable
from importlib import import_module

from wordsight_web.routing import DECLARED, Route

AREAS = tuple(module.name for module in pkgutil.iter_modules(__path__))


def routes(areas: Iterable[str] = AREAS) -> list[Route]:
    """At least those of these areas."""
    for area in areas:
        import_module(f"{__name__}.{area}")
    return list(DECLARED)
