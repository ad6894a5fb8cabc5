"""Reclaiming space while other jobs and readers carry on."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from sqlalchemy import bindparam, exists, func, select, union

from wordsight.encoders.specs import configured, feature_names
from wordsight.images.index import Index, collection_states
from wordsight.store import counts, files, identity, ledger, models, objects, saved_indexes, shards, tables, versions
from wordsight.store.features import record_shard, write_shard
from wordsight.store.shards import Place
from wordsight.store.sql import PAGE, batched, now
from wordsight.store.store import Store
from wordsight.store.tables import features, items, jobs
from wordsight.store.uses import is_in_use
from wordsight.store.versions import Version
from wordsight.texts import vectors as text_vectors

SHARD_BYTES = 32 << 20
SHARDS_AT_ONCE = 500

_shard = tables.shards.c


def _is_needed(store: Store, version: Version) -> bool:
    """By a trained model, or by a job that has not ended."""
    trained_on = (model.record.get("extractors", {}).get(version.name) for model in models.every(store))
    return version.version in trained_on or bool(store.db.all(select(is_in_use(version.reference)))[0][0])


def _is_configured(store: Store, version: Version) -> bool:
    """True of an old version that someone is going back to."""
    named = version.name in feature_names(store.settings)
    return named and configured(version.name, store.settings).version == version.version


def drop_superseded_versions(store: Store) -> list[str]:
    """Remove feature versions older than the served one. Their shards are left empty, for `merge_shards`."""
    served = {version.name: version.id for version in versions.every(store) if version.served}
    older = [version for version in versions.every(store) if version.id < served.get(version.name, 0)]
    dropped = []
    for version in older + text_vectors.superseded(store):
        if _is_needed(store, version) or _is_configured(store, version):
            continue
        table = tables.feature_versions.c
        unserved = exists().where(table.id == version.id, ~table.served)
        some = select(features.c.entity).where(features.c.version_id == version.id, unserved).limit(PAGE)
        while entities := [row.entity for row in store.db.all(some)]:
            with store.db.write() as connection, counts.following(connection, entities):
                connection.execute(
                    tables.feature_versions.update().where(table.id == version.id).values(dropped_at=now())
                )
                connection.execute(
                    features.delete().where(features.c.version_id == version.id, features.c.entity.in_(entities))
                )
            if version.reference not in dropped:
                dropped.append(version.reference)
    return dropped


def merge_shards(store: Store, after_each: Callable[[], object]) -> int:
    """Rewrite shards that are small or hold deleted rows, release them, and count the bytes saved."""
    freed = 0
    for (version_id,) in store.db.all(select(tables.feature_versions.c.id)):
        for group in _groups(store, version_id):
            if len(group) > 1 or group[0].live < group[0].size:
                freed += _rewrite(store, version_id, group)
            after_each()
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
    places = write_shard(store, version_id, [vectors[place] for place in moved])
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
        ledger.release(connection, [shard.key for shard in gone])
    return int(sum(shard.size for shard in gone)) - sum(place.length for place in places)


def tidy_indexes(store: Store) -> None:
    """Release the saved indexes that nothing needs, and rewrite those that hold removed rows."""
    known = {version.id: version for version in versions.every(store)}
    for saved in store.db.all(select(tables.search_indexes)):
        states = collection_states(store, version := known[saved.version_id]) if saved.version_id in known else []
        now = next((collection for collection in states if collection.id == saved.collection_id), None)
        if now and now.rows > store.settings.exact_search_rows:
            index = Index(version, now, 0)
            index.load(store)
            if index.drop_removed(store) or len(index.vectors.ids) < saved.rows:
                index.save(store)
        else:
            with store.db.write() as connection:
                saved_indexes.remove_rows(connection, tables.search_indexes.c.key == saved.key)


def drop_old_files(store: Store) -> int:
    """Release uploads and outputs that are old or withdrawn, unless an unfinished job reads them."""
    file = tables.files.c
    is_old = file.created_at < now() - store.settings.keep_files_days * 86_400
    with store.db.write() as connection:
        return len(files.remove_rows(connection, (is_old | file.withdrawn) & ~is_in_use(file.id)))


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


def unknown_objects(store: Store, check: Callable[[], None], most: int | None = None) -> Iterator[list[str]]:
    """Objects that this store wrote and this database has no record of, which shows that it is an older copy.

    Looks at the first `most` objects of each kind.
    """
    loose = tables.loose_objects.c.key
    for prefix, column in identity.KEY_COLUMNS.items():
        listed = islice(store.objects.scan(prefix), most)
        for keys in batched(key for key, _ in listed if key.endswith(identity.key_tag(store.id))):
            check()
            # In one statement, since a key moves between the two tables.
            known = union(select(column).where(column.in_(keys)), select(loose).where(loose.in_(keys)))
            unknown = set(keys) - {row[0] for row in store.db.all(select(known.subquery()))}
            if present := [key for key in unknown if objects.exists(store.objects, key)]:
                yield present
