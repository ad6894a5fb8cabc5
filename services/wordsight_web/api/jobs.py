"""Jobs."""

from typing import Any

from flask import Response, request

from wordsight.errors import BadInput
from wordsight.jobs import control, records
from wordsight.schemas.jobs import ItemsQuery, Job, JobItems, JobRequest, Jobs, JobsQuery
from wordsight_web.access import CALLER_KEY
from wordsight_web.backend import Backend
from wordsight_web.replies import json_response
from wordsight_web.routing import route


@route("POST", "/v1/jobs", scope="jobs", reply=Job, status=202)
def submit_job(backend: Backend, body: JobRequest) -> Response:
    """Start a job.

    Sent again with the same `Idempotency-Key` header, it returns the first job and starts no other.
    A kind or parameter whose `x-scope` is `admin` needs that scope too, as does retrying or cancelling such a job.
    """
    key = request.headers.get("Idempotency-Key") or None
    if key and (len(key) > 255 or not key.isprintable()):
        raise BadInput("Idempotency-Key: use at most 255 printable characters.")
    job_id = backend.submit(body, request.environ.get(CALLER_KEY), key)
    response = json_response(records.show(backend.store, job_id), 202)
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return response


@route("GET", "/v1/jobs", scope="jobs", reply=Jobs)
def list_jobs(backend: Backend, query: JobsQuery) -> dict[str, Any]:
    """List jobs, newest first."""
    return records.page(backend.store, query)


@route("GET", "/v1/jobs/<job_id>", scope="jobs", reply=Job)
def show_job(backend: Backend, job_id: str) -> dict[str, Any]:
    """A job's progress, result and failures."""
    return records.show(backend.store, job_id)


@route("GET", "/v1/jobs/<job_id>/items", scope="jobs", reply=JobItems)
def list_job_items(backend: Backend, job_id: str, query: ItemsQuery) -> dict[str, Any]:
    """What became of each of a job's items."""
    return records.item_page(backend.store, job_id, query)


@route("POST", "/v1/jobs/<job_id>/cancel", scope="jobs", reply=Job)
def cancel_job(backend: Backend, job_id: str) -> dict[str, Any]:
    """Stop a job. What it has stored stays."""
    control.cancel(backend.store, job_id, request.environ.get(CALLER_KEY))
    return records.show(backend.store, job_id)


@route("POST", "/v1/jobs/<job_id>/retry", scope="jobs", reply=Job, status=202)
def retry_job(backend: Backend, job_id: str) -> dict[str, Any]:
    """Run again only what failed or never ran."""
    backend.retry(job_id, request.environ.get(CALLER_KEY))
    return records.show(backend.store, job_id)
