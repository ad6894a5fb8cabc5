"""`compact`: merge small shards, and remove deleted rows, superseded versions, old files and orphaned objects."""

import time
from typing import Any

from wordsight.images.schemas import CompactParams
from wordsight.jobs.dispatch import active_jobs
from wordsight.jobs.kind import Kind
from wordsight.jobs.run import Run
from wordsight.maintenance import compaction

LEAST_GRACE_S = 600
"""While another job runs, an object this young may be its own, whatever the request says."""


def compact(run: Run, params: CompactParams) -> dict[str, Any]:
    store = run.store
    run.report(stage="merging shards")
    dropped = compaction.drop_superseded_versions(store) if params.drop_versions else []
    freed = compaction.merge_shards(store, run.check)
    run.report(stage="removing what is old or orphaned")
    compaction.drop_old_work(store, run.check)
    started = time.time()
    grace_s = params.grace_s if active_jobs(store) == [run.job_id] else max(params.grace_s, LEAST_GRACE_S)
    return {
        "versions_dropped": dropped,
        "shard_bytes_freed": freed,
        "files_dropped": compaction.drop_old_files(store),
        "orphans_dropped": compaction.drop_orphans(store, started - grace_s, run.check),
    }


KIND = Kind(CompactParams, finish=compact, scope="admin")
