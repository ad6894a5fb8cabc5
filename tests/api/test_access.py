import re
from contextlib import closing

import pytest

from tests.support.pictures import write_folder
from wordsight.store.store import open_store
from wordsight_web.api import routes


def expected_scope(method, path):
    """Written apart from the routes, so that a wrong scope there shows."""
    if not path.startswith("/v1/"):
        return None
    if path.startswith(("/v1/jobs", "/v1/files")) or (path.endswith("/rows") and method in ("POST", "PATCH")):
        return "jobs"
    if path.endswith("/corrections"):
        return "jobs"
    changes_service = method == "DELETE" or path.endswith(("/promote", "/rollback", "/switch", "/delete"))
    return "admin" if changes_service or path.startswith("/v1/keys") else "score"


def test_every_route_demands_its_scope(connect, store):
    callers = {scope: connect(store, *filter(None, [scope])) for scope in (None, "score", "jobs", "admin")}
    assert len(routes()) > 25
    for route in routes():
        needed = expected_scope(route.method, route.path)
        for scope, http in callers.items():
            status = http.open(re.sub(r"<\w+>", "x", route.path), method=route.method).status_code
            refusal = None if needed in (None, scope) or scope == "admin" else 403 if scope else 401
            assert status == refusal if refusal else status not in (401, 403, 500), (route.path, scope)


def test_a_key_past_its_rate_is_told_when_to_return(connect, settings):
    with closing(open_store(settings.model_copy(update={"max_requests_per_minute": 2}))) as store:
        http = connect(store, "jobs")
        refused = [reply for _ in range(6) if (reply := http.get("/v1/jobs")).status_code != 200]
        assert refused[0].status_code == 429
        assert 1 <= int(refused[0].headers["Retry-After"]) <= 60
        assert connect(store, "jobs").get("/v1/jobs").status_code == 200


@pytest.mark.parametrize("source", ["secret", "allowed/../secret", "allowed/link", "absent", "allowed-too"])
def test_a_job_over_http_reads_only_allowed_folders(connect, settings, tmp_path, source):
    allowed = write_folder(tmp_path / "allowed", [1])
    write_folder(tmp_path / "allowed-too", [3])
    (allowed / "link").symlink_to(write_folder(tmp_path / "secret", [2]))
    with closing(open_store(settings.model_copy(update={"allowed_folders": [allowed]}))) as store:
        http = connect(store, "jobs")

        def submit(path):
            return http.post("/v1/jobs", json={"kind": "ingest", "params": {"source": str(path)}})

        assert submit(allowed).status_code == 202
        assert submit(tmp_path / source).status_code == 403
        assert submit("s3://someone-elses/photos").status_code == 403
