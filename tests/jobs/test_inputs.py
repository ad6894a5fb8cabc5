"""A job reads what its submitter may read, whoever runs it."""

from contextlib import closing

import pytest

from tests.support.jobs import drain, waiting
from tests.support.pictures import write_folder
from wordsight.errors import Forbidden
from wordsight.jobs import control, records
from wordsight.jobs.dispatch import next_chunk
from wordsight.jobs.engine import step
from wordsight.schemas.jobs import JobRequest, JobsQuery
from wordsight.store import images, keys
from wordsight.store.store import open_store

pytestmark = pytest.mark.usefixtures("both_modes")


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "photos", range(3))


@pytest.fixture
def servers_store(settings, folder):
    with closing(open_store(settings.model_copy(update={"allowed_folders": [folder]}))) as store:
        yield store


def ingest(store, folder, *, trusted, features=()):
    request = JobRequest(kind="ingest", params={"source": str(folder), "features": list(features)}, resume=True)
    return control.submit(store, request, trusted=trusted)


def test_a_servers_job_runs_in_a_process_with_other_settings(store, servers_store, folder):
    assert drain(store, ingest(servers_store, folder, trusted=False))["counts"]["done"] == 3


@pytest.mark.parametrize("trusted", [True, False])
def test_a_server_and_the_command_line_do_not_take_up_each_others_jobs(servers_store, folder, trusted):
    first = ingest(servers_store, folder, trusted=trusted)
    assert ingest(servers_store, folder, trusted=not trusted) != first
    assert ingest(servers_store, folder, trusted=trusted) == first


def test_a_retry_over_http_goes_by_the_servers_present_settings(store, servers_store, folder):
    key, admin = (keys.create(store, scope, [scope])[0] for scope in ("jobs", "admin"))
    local, sent = ingest(store, folder, trusted=True), ingest(servers_store, folder, trusted=False)
    for job_id in (local, sent):
        control.cancel(store, job_id)
    with pytest.raises(Forbidden):
        control.retry(store, local, key)
    control.retry(store, local, admin)
    assert drain(store, local)["counts"]["done"] == 3
    control.retry(store, sent, key)
    assert "WORDSIGHT_ALLOWED_FOLDERS" in drain(store, sent)["error"]


def test_a_cancelled_ingest_counts_what_it_stored(both_modes, store, folder, cli):
    job_id = ingest(store, folder, trusted=True, features=["small"])
    while not next_chunk(store, "extract", [job_id]):
        step(store, waiting(store, job_id))
    said = cli("jobs", "cancel", job_id).out
    assert all(words in said for words in ("3 done", "'default' has gained 3 images", "3 lack their features"))
    assert "gained 3 images" in cli("jobs", "show", job_id, "--json").json["kept"]
    assert records.page(store, JobsQuery())["jobs"][0]["counts"]["done"] == 3
    control.retry(store, job_id)
    assert records.show(store, job_id)["counts"]["done"] == 0
    assert drain(store, job_id)["counts"] == {"total": 3, "done": 3, "skipped": 0, "failed": 0}


def test_rows_that_were_stored_as_an_ingest_was_cancelled_are_counted(store, folder, monkeypatch):
    job_id, add = ingest(store, folder, trusted=True), images.add
    monkeypatch.setattr(images, "add", lambda *arguments: control.cancel(store, job_id) or add(*arguments))
    job = drain(store, job_id)
    assert (job["status"], job["counts"]["done"]) == ("cancelled", 3)


def test_an_ingest_is_never_seen_cancelled_without_its_count(both_modes, store, folder, monkeypatch):
    job_id, seen = ingest(store, folder, trusted=True, features=["small"]), []
    while not next_chunk(store, "extract", [job_id]):
        step(store, waiting(store, job_id))
    note = control.note_what_is_kept

    def look_first(*arguments):
        seen.append(records.show(store, job_id)["status"])
        note(*arguments)

    monkeypatch.setattr(control, "note_what_is_kept", look_first)
    control.cancel(store, job_id)
    assert (seen, records.show(store, job_id)["counts"]["done"]) == (["running"], 3)
