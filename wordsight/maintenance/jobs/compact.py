"""`compact`: merge small shards, and remove deleted rows, old files and orphaned objects."""

from typing import Any

from pydantic import Field

from wordsight.jobs.dispatch import active_jobs
from wordsight.jobs.kind import Kind
from wordsight.jobs.run import Run
from wordsight.maintenance import compaction
from wordsight.schemas.base import Schema
from wordsight.store import ledger
from wordsight.words.upkeep import drop_unused_summaries

LEAST_GRACE_S = 600
"""While another job runs, an object this young may be its own, whatever the request says."""

_OLDER_COPY = (
    "No object was deleted: {:,} were written after this database was backed up, so a newer copy of it may need the "
    "others. If this is the copy to keep, run `wordsight compact --discard-newer`."
)


class CompactParams(Schema):
    drop_versions: bool = False
    """Remove the values of feature versions older than the served one, unless a model or a job needs them."""
    discard_newer: bool = False
    """After a restore: delete the objects that were written after the database's backup."""
    grace_s: float = Field(default=3600, ge=0, le=10**9)
    """Leave alone an object that was begun less than this long ago: its row may be about to commit."""


def compact(run: Run, params: CompactParams) -> dict[str, Any]:
    store = run.store
    run.report(stage="comparing the objects with the database")
    unknown = 0
    for keys in compaction.unknown_objects(store, run.check):
        if params.discard_newer:
            with store.db.write() as connection:
                ledger.release(connection, keys)
        else:
            unknown += len(keys)

    def purge() -> int:
        run.check()
        # A newer copy of the database may still point at what this one no longer needs.
        return 0 if unknown else ledger.purge(store)

    run.report(stage="removing what is old or orphaned")
    is_alone = active_jobs(store) == [run.job_id]
    ledger.release_abandoned(store, params.grace_s if is_alone else max(params.grace_s, LEAST_GRACE_S))
    orphans = purge()
    files = compaction.drop_old_files(store)
    purge()
    compaction.drop_old_work(store, run.check)
    drop_unused_summaries(store)
    run.report(stage="merging shards")
    dropped = compaction.drop_superseded_versions(store) if params.drop_versions else []
    freed = compaction.merge_shards(store, purge)
    run.report(stage="taking removed rows out of search indexes")
    compaction.tidy_indexes(store)
    purge()
    return {
        "versions_dropped": dropped,
        "shard_bytes_freed": 0 if unknown else freed,
        "files_dropped": files,
        "orphans_dropped": orphans,
        "unknown_objects": unknown,
        "notes": [_OLDER_COPY.format(unknown)] if unknown else [],
    }


KIND = Kind(CompactParams, finish=compact, scope="admin")
