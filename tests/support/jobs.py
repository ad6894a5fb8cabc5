"""Running a job one chunk at a time, in the test's own thread."""

from wordsight.jobs import control, records
from wordsight.jobs.dispatch import next_chunk
from wordsight.jobs.engine import step
from wordsight.jobs.kind import QUEUES
from wordsight.schemas.jobs import JobRequest
from wordsight.store.tables import chunks


def submit(store, count=10, resume=False, **options):
    request = JobRequest(kind="numbers", params={"count": count}, resume=resume)
    return control.submit(store, request, trusted=False, **options)


def waiting(store, job_id):
    return next(filter(None, (next_chunk(store, queue, [job_id]) for queue in QUEUES)), None)


def drain(store, job_id):
    while chunk_id := waiting(store, job_id):
        step(store, chunk_id)
    return records.show(store, job_id)


def expire_leases(store):
    with store.db.write() as connection:
        connection.execute(chunks.update().values(lease_until=0))
