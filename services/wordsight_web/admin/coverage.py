"""Each collection's feature coverage. Counting takes time in step with the store's size, so counts are kept."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any

from wordsight.images import catalogue
from wordsight.store.store import Store

KEPT_FOR = 20
"""Times as long as they took: a small store's counts are always fresh, and a large one's cost 5% of the time."""


@dataclass
class Coverage:
    store: Store
    collections: list[dict[str, Any]] = field(default_factory=list)
    counted_at: float = 0
    _fresh_until: float = 0
    _counting: threading.Lock = field(default_factory=threading.Lock)

    def refresh(self) -> None:
        """While one request counts, the others show the counts before, if there are any."""
        if not self._counting.acquire(blocking=not self.counted_at):
            return
        try:
            names = catalogue.collection_names(self.store)
            started = time.time()
            if started >= self._fresh_until or names != [collection["name"] for collection in self.collections]:
                self.collections = [catalogue.coverage(self.store, name) for name in names]
                self.counted_at = time.time()
                self._fresh_until = self.counted_at + KEPT_FOR * (self.counted_at - started)
        finally:
            self._counting.release()
