"""Opening the two ends of a copy."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Literal

from wordsight.errors import BadInput, Conflict
from wordsight.maintenance.copying import holds_data
from wordsight.settings import Settings
from wordsight.store import home, identity
from wordsight.store.store import Store, open_store

Mode = Literal["cluster", "embedded"]


def for_copy(settings: Settings, to: Mode | None, stack: ExitStack) -> tuple[Store, Store]:
    """The source and the target. Unless told, the target is the one that is empty."""
    if not settings.database_url:
        raise BadInput("Set WORDSIGHT_DATABASE_URL and the WORDSIGHT_S3_ variables to name the cluster.")
    if not settings.s3_endpoint:
        raise BadInput("Set the WORDSIGHT_S3_ variables to name the cluster's bucket.")
    cluster, embedded = (stack.enter_context(closing(Store(each))) for each in (settings, _embedded(settings)))
    for store in (cluster, embedded):
        store.migrate()
    source, target = (
        (embedded, cluster) if to == "cluster" or (not to and holds_data(embedded)) else (cluster, embedded)
    )
    if not holds_data(source):
        raise Conflict(
            f"There is nothing to copy: the {'embedded' if source is embedded else 'cluster'} store is empty."
        )
    if holds_data(target):
        raise Conflict(
            f"Both the cluster and the embedded store in {settings.home} hold data, and stores are not merged. "
            "Name an empty database in WORDSIGHT_DATABASE_URL, or a new folder in WORDSIGHT_HOME."
        )
    return source, target


def for_backup(settings: Settings, folder: Path, stack: ExitStack) -> tuple[Store, Store]:
    """A backup keeps the store's id, so that its database alone can be put back beside the store's objects."""
    if not settings.database_url and not (settings.home / home.DATABASE).exists():
        raise Conflict(f"There is no store in {settings.home} to back up. Is WORDSIGHT_HOME right?")
    source = stack.enter_context(closing(open_store(settings)))
    target = stack.enter_context(closing(Store(_embedded(settings.model_copy(update={"home": folder.resolve()})))))
    if not (folder / home.DATABASE).exists():
        target.migrate(store_id=source.id)
    elif not (target.db.is_current() and identity.is_unfinished_copy(target.db) and target.id == source.id):
        raise Conflict(f"{folder} already holds a store. Back up into a new folder.")
    return source, target


def _embedded(settings: Settings) -> Settings:
    return settings.model_copy(update=dict.fromkeys(("database_url", "redis_url", "cache_url", "s3_endpoint")))
