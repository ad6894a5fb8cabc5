"""Extracting again what a reader found corrupt."""

import time

from sqlalchemy import select

from wordsight.jobs.control import submit
from wordsight.schemas.jobs import JobRequest
from wordsight.store import versions
from wordsight.store.features import DAMAGED
from wordsight.store.store import Store
from wordsight.store.tables import features


def submit_repairs(store: Store) -> list[str]:
    """Start a backfill for each image feature with damaged rows. Any number of sweeps may call this at once."""
    damaged = store.db.all(
        select(features.c.version_id, features.c.shard_id).where(features.c.error == DAMAGED).limit(1000)
    )
    first_shard = {row.version_id: row.shard_id for row in sorted(damaged, reverse=True)}
    # The hour is in the key so that a repair which failed is tried again, though not at every sweep.
    hour = int(time.time() // 3600)
    return [
        submit(
            store,
            JobRequest(kind="backfill", params={"features": [version.reference], "damaged": True}),
            trusted=False,
            idempotency_key=f"repair {first_shard[version.id]} {hour}",
        )
        for version in versions.every(store)
        if version.id in first_shard and not version.is_imported
    ]
