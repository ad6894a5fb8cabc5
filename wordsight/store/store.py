"""The store: one database, one object store and one cache, chosen by the settings."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import FileLock

from wordsight.errors import BadInput, Conflict
from wordsight.settings import Settings
from wordsight.store.cache import Cache
from wordsight.store.database import Database
from wordsight.store.objects import FolderObjects, Objects

if TYPE_CHECKING:
    from minio import Minio

T = TypeVar("T")

RECENT_S = 1.0


class Store:
    """Connects lazily. `open_store` also makes sure that it is ready for use."""

    def __init__(self, settings: Settings) -> None:
        if settings.redis_url and not settings.database_url:
            raise BadInput("WORDSIGHT_REDIS_URL is set without WORDSIGHT_DATABASE_URL; workers need PostgreSQL.")
        self.settings = settings
        self.db = Database(settings)
        self.cache = Cache(settings)
        self._recent: dict[Callable[[Store], Any], tuple[float, Any]] = {}

    @cached_property
    def objects(self) -> Objects:
        if self.settings.s3_endpoint:
            return self.bucket(self.settings.s3_bucket)
        return FolderObjects(self.settings.home / "objects")

    def bucket(self, name: str) -> Objects:
        """Any bucket on the S3 server."""
        from wordsight.store.s3 import S3Objects

        return S3Objects(self._s3, name)

    @cached_property
    def _s3(self) -> "Minio":
        from wordsight.store.s3 import connect

        return connect(self.settings)

    def recent(self, load: Callable[["Store"], T]) -> T:
        """What `load` returned within the last second: small state that every request reads."""
        expires, value = self._recent.get(load, (0.0, None))
        if (started := time.monotonic()) >= expires:
            value = load(self)
            self._recent[load] = started + RECENT_S, value
        return value  # type: ignore[no-any-return]

    def forget(self, load: Callable[["Store"], Any]) -> None:
        """Make the next `recent(load)` read afresh."""
        self._recent.pop(load, None)

    def wait_for_replicas(self) -> None:
        """Wait until no process can still hold `recent` state from before this call."""
        time.sleep(RECENT_S)

    def migrate(self) -> None:
        """Prepare the database and the bucket. Safe to run from many processes at once."""
        self.db.migrate()
        self.objects.prepare()

    def close(self) -> None:
        self.db.engine.dispose()


def open_store(settings: Settings) -> Store:
    """An embedded store is made and upgraded here; a cluster's only by `wordsight migrate`."""
    store = Store(settings)
    if store.db.is_embedded:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Switching a new database to WAL fails, and does not wait, when two processes try at once.
        with FileLock(settings.home / "migrate.lock"):
            if not store.db.is_current():
                store.objects.prepare()
                store.db.migrate()
    elif not store.db.is_current():
        store.close()
        raise Conflict("The database is not ready for this version of Wordsight. Run `wordsight migrate`.")
    return store
