"""Reclaiming space while other jobs and readers carry on."""

from collections.abc import Callable, Iterator
from typing import Any

import orjson
from sqlalchemy import Column, bindparam, exists, func, select

from wordsight.encoders.specs import configured, feature_names
from wordsight.schemas.jobs import ACTIVE
from wordsight.store import files, models, shards, tables, versions
from wordsight.store.features import record_shard
from wordsight.store.shards import Place
from wordsight.store.sql import PAGE, batched, now
from wordsight.store.store import Store
from wordsight.store.tables import features, items, jobs
from wordsight.store.versions import Version

SHARD_BYTES = 32 << 20
SHARDS_AT_ONCE = 500

_shard = tables.shards.c


def _in_use(store: Store) -> bytes:
    """All that unfinished jobs and trained models mention, to search for a version or a file id."""
    active = store.db.all(select(jobs.c.params, jobs.c.progress).where(jobs.c.status.in_(ACTIVE)))
    return orjson.dumps([[list(row) for row in active], [model.record for model in models.every(store)]])


def _is_configured(store: Store, version: Version) -> bool:
    """True of an old version that someone is going back to."""
    named = version.name in feature_names(store.settings)
    return named and configured(version.name, store.settings).version == version.version


def drop_superseded_versions(store: Store) -> list[str]:
    """Remove image feature versions older than the served one. Their shards are left empty, for `merge_shards`."""
    served = {version.name: version.id for version in versions.every(store) if version.served}
    older = [version for version in versions.every(store) if version.id < served.get(version.name, 0)]
    dropped = []
    for version in older:
        if version.version.encode() in _in_use(store) or _is_configured(store, version):
            continue
        table = tables.feature_versions.c
        unserved = exists().where(table.id == version.id, ~table.served)
        some = select(features.c.entity).where(features.c.version_id == version.id, unserved).limit(PAGE)
        while entities := [row.entity for row in store.db.all(some)]:
            with store.db.write() as connection:
                connection.execute(
                    features.delete().where(features.c.version_id == version.id, features.c.entity.in_(entities))
                )
            if version.reference not in dropped:
                dropped.append(version.reference)
    return dropped


def merge_shards(store: Store, check: Callable[[], None]) -> int:
    """Rewrite shards that are small or hold deleted rows, and return how many fewer bytes they take."""
    freed = 0
    for (version_id,) in store.db.all(select(tables.feature_versions.c.id)):
        for group in _groups(store, version_id):
            check()
            if len(group) > 1 or group[0].live < group[0].size:
                freed += _rewrite(store, version_id, group)
    return freed


def _groups(store: Store, version_id: int) -> Iterator[list[Any]]:
    live = select(func.coalesce(func.sum(features.c.length), 0)).where(features.c.shard_id == _shard.id)
    newest = store.db.all(select(func.coalesce(func.max(_shard.id), 0)))[0][0]
    query = select(tables.shards, live.scalar_subquery().label("live"))
    group: list[Any] = []
    for page in store.db.pages(query.where(_shard.version_id == version_id, _shard.id <= newest), _shard.id):
        for shard in page:
            if shard.live < shard.size or shard.size < SHARD_BYTES // 2:
                group.append(shard)
                if len(group) == SHARDS_AT_ONCE or sum(member.live for member in group) >= SHARD_BYTES:
                    yield group
                    group = []
    if group:
        yield group


def _rewrite(store: Store, version_id: int, group: list[Any]) -> int:
    keys = {shard.id: shard.key for shard in group}
    query = select(features).where(features.c.shard_id.in_(keys)).order_by(features.c.shard_id, features.c.start)
    rows = {Place(keys[row.shard_id], row.start, row.length, row.checksum): row for row in store.db.all(query)}
    # A damaged row stays behind, and so keeps its shard until it has been extracted again.
    vectors = shards.read(store.objects, list(rows))
    moved = [place for place in rows if place in vectors]
    places = shards.write(store.objects, version_id, [vectors[place] for place in moved]) if moved else []
    unchanged = (features.c.entity == bindparam("old_entity")) & (features.c.shard_id == bindparam("old_shard"))
    with store.db.write() as connection:
        changes = [
            {"old_entity": rows[place].entity, "old_shard": rows[place].shard_id} | columns
            for place, columns in zip(moved, record_shard(connection, version_id, places), strict=True)
        ]
        if changes:
            connection.execute(features.update().where(features.c.version_id == version_id, unchanged), changes)
        emptied = tables.shards.delete().where(_shard.id.in_(keys), ~exists().where(features.c.shard_id == _shard.id))
        gone = connection.execute(emptied.returning(_shard.key, _shard.size)).all()
    store.objects.delete(shard.key for shard in gone)
    return int(sum(shard.size for shard in gone)) - sum(place.length for place in places)


def drop_old_files(store: Store) -> int:
    """Remove uploads and outputs past their keeping time that no unfinished job names."""
    old = select(tables.files.c.id).where(tables.files.c.created_at < now() - store.settings.keep_files_days * 86_400)
    in_use = _in_use(store)
    unused = [row.id for row in store.db.all(old) if row.id.encode() not in in_use]
    for file_id in unused:
        files.delete(store, files.describe(store, file_id))
    return len(unused)


def drop_old_work(store: Store, check: Callable[[], None]) -> None:
    """Past their keeping time, remove jobs' checkpoints, and the items of jobs that have nothing left to retry."""
    old = select(jobs.c.id).where(jobs.c.finished_at < now() - store.settings.keep_files_days * 86_400)
    old_ids = {row.id for row in store.db.all(old)}
    store.objects.delete([key for key, _ in store.objects.scan("checkpoints/") if key.partition("/")[2] in old_ids])
    whole = old.where(jobs.c.status == "succeeded", jobs.c.failed == 0, exists().where(items.c.job_id == jobs.c.id))
    for (job_id,) in store.db.all(whole):
        for page in store.db.pages(select(items.c.id).where(items.c.job_id == job_id), items.c.id):
            check()
            with store.db.write() as connection:
                connection.execute(items.delete().where(items.c.id.in_([row.id for row in page])))


def drop_orphans(store: Store, written_before: float, check: Callable[[], None]) -> int:
    """Remove objects that no row points at: what a process wrote just before it was killed."""
    owners: dict[str, Column[str]] = {
        "images/": tables.images.c.location,
        "shards/": _shard.key,
        "files/": tables.files.c.key,
        "models/": tables.models.c.key,
    }
    dropped = 0
    for prefix, column in owners.items():
        for keys in batched(key for key, written in store.objects.scan(prefix) if written < written_before):
            check()
            orphans = set(keys) - {row[0] for row in store.db.all(select(column).where(column.in_(keys)))}
            store.objects.delete(orphans)
            dropped += len(orphans)
    return dropped
