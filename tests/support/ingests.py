"""Reading what an ingest did."""

import hashlib


def sha(data):
    return hashlib.sha256(data).hexdigest()


def counts(job):
    return tuple(job["counts"][name] for name in ("done", "skipped", "failed"))
