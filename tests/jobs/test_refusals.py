"""What a job does when PostgreSQL, S3 or Redis refuses it: wait if that passes, and fail if it lasts."""

import random
from contextlib import closing

import pytest
from sqlalchemy import text

from tests.support.jobs import drain, expire_leases, submit
from tests.support.s3_proxy import S3Proxy, page, s3_error
from tests.support.web import picture
from wordsight.errors import Misconfigured, StoreAway, WordsightError
from wordsight.jobs import control, records
from wordsight.jobs.kind import QUEUES
from wordsight.jobs.presence import Worker, announce
from wordsight.schemas.jobs import JobRequest
from wordsight.settings import Settings
from wordsight.store import features, images, versions
from wordsight.store.store import Store
from wordsight.store.tables import state

pytestmark = pytest.mark.parametrize("both_modes", ["cluster"], indirect=True)

LONG_TEXT = random.Random(0).randbytes(2000).hex()
"""Too long for an index, even compressed."""


@pytest.fixture
def proxy(both_modes, cluster_env, monkeypatch):
    with S3Proxy(cluster_env["WORDSIGHT_S3_ENDPOINT"]) as proxy:
        monkeypatch.setenv("WORDSIGHT_S3_ENDPOINT", proxy.url)
        yield proxy


@pytest.fixture
def settings(proxy, web, monkeypatch, settings):
    monkeypatch.setenv("WORDSIGHT_ALLOWED_HOSTS", "127.0.0.1")
    return Settings()


@pytest.fixture
def ingest(store, web, tmp_path):
    def ingest(*photos):
        (path := tmp_path / "urls.txt").write_text(
            "".join(f"{web.add(f'/{n}.jpg', p)}\n" for n, p in enumerate(photos))
        )
        announce(store, Worker("test", list(QUEUES), "1", 0))
        return control.submit(
            store, JobRequest(kind="ingest", params={"source": str(path), "features": []}), trusted=True
        )

    return ingest


@pytest.mark.parametrize(
    ("refusal", "words"),
    [(s3_error(429, "TooManyRequests"), "TooManyRequests"), (page(429), "429"), (page(502), "502")],
)
def test_a_job_waits_out_a_passing_refusal_without_downloading_again(store, proxy, web, ingest, refusal, words):
    job_id = ingest(picture(1))
    proxy.refuse = lambda method, _: refusal if method == "PUT" else None
    for _ in range(2):
        assert words in drain(store, job_id)["waiting_for"]
        expire_leases(store)
    assert len(web.requests) == 1
    proxy.refuse = lambda *_: None
    job = drain(store, job_id)
    assert (job["status"], job["counts"]["done"], job["waiting_for"]) == ("succeeded", 1, None)


@pytest.mark.parametrize(("refusal", "words"), [(page(403), "403"), (s3_error(403, "AccessDenied"), "AccessDenied")])
def test_a_lasting_refusal_fails_the_job(store, proxy, ingest, refusal, words):
    job_id = ingest(picture(1))
    proxy.refuse = lambda method, _: refusal if method == "PUT" else None
    job = drain(store, job_id)
    assert job["status"] == "failed"
    assert words in job["error"]


def test_an_image_past_a_proxys_size_limit_fails_alone(store, proxy, ingest):
    job_id = ingest(picture(1), large := picture(2, (640, 480)), picture(3))
    proxy.refuse = lambda _, body: page(413) if len(body) >= len(large) else None
    job = drain(store, job_id)
    assert (job["status"], job["counts"]["done"], job["counts"]["failed"]) == ("succeeded", 2, 1)


def test_a_process_with_a_wrong_secret_leaves_the_job_to_others(store, settings, ingest, cli, monkeypatch):
    job_id = ingest(picture(1))
    monkeypatch.setenv("WORDSIGHT_S3_SECRET_KEY", "wrong")
    with closing(Store(Settings())) as wrong, pytest.raises(Misconfigured):
        drain(wrong, job_id)
    assert "SignatureDoesNotMatch" in records.show(store, job_id)["waiting_for"]
    worker = cli("worker")
    assert (worker.code, "S3" in worker.err) == (1, True)
    expire_leases(store)
    assert drain(store, job_id)["counts"]["done"] == 1


def test_a_worker_that_may_not_write_does_not_start(store, proxy, cli):
    proxy.refuse = lambda method, _: s3_error(403, "AccessDenied") if method == "PUT" else None
    worker = cli("worker")
    assert (worker.code, "AccessDenied" in worker.err) == (1, True)


def test_a_wrong_redis_password_is_an_error_at_once(store, cluster_env, cli, monkeypatch):
    monkeypatch.setenv("WORDSIGHT_REDIS_URL", f"redis://:hunter2@{cluster_env['WORDSIGHT_REDIS_URL'].split('@')[-1]}")
    for command in ("compact", "worker"):
        ran = cli(command)
        assert (ran.code, "password" in ran.err, "WORDSIGHT_REDIS_URL" in ran.err) == (1, True, True)
        assert "hunter2" not in ran.err
    assert cli("jobs", "list", "--json").out == ""


def test_a_value_that_overflows_an_index_fails_its_item_alone(store, numbers):
    def overflow(run):
        with run.store.db.write() as connection:
            connection.execute(state.insert().values(name=LONG_TEXT, value=""))

    numbers.faults[5] = overflow
    job = drain(store, submit(store))
    assert job["counts"] == {"total": 10, "done": 9, "skipped": 0, "failed": 1}
    assert job["failures"][0]["cause"] == "too large to store"


@pytest.mark.parametrize(
    ("sqlstate", "passes"), [("40P01", True), ("53100", True), ("25006", True), ("57014", False), ("55000", False)]
)
def test_postgresql_errors_are_classed_by_their_state(store, sqlstate, passes):
    with pytest.raises(WordsightError) as raised, store.db.write() as connection:
        connection.execute(text(f"DO $$ BEGIN RAISE SQLSTATE '{sqlstate}'; END $$"))
    assert isinstance(raised.value, StoreAway) == passes


def test_a_long_reason_for_a_failed_feature_is_stored(store):
    images.add(store, "photos", [image := images.Incoming("a.jpg", picture(1))])
    version = versions.register(store, "image", "colour", "1", {})
    features.put(store, version, {image.id: features.Failed(LONG_TEXT)})
    assert features.get(store, version, [image.id])[image.id].error[:100] == LONG_TEXT[:100]
