"""The image search services, by the names that `ground` takes as its source."""

from collections.abc import Callable

from wordsight.settings import Settings
from wordsight.sources import commons, openverse
from wordsight.sources.hits import Hit
from wordsight.sources.limits import Check

Search = Callable[[str, str, int, Settings, Check], list[Hit]]
"""Given a word, its language and a count, finds up to that many distinct images, best first."""

SEARCH_SERVICES: dict[str, Search] = {"commons": commons.search, "openverse": openverse.search}
