import pytest

from wordsight.inference.operations import in_process
from wordsight.store import files, keys
from wordsight_web.app import create_api
from wordsight_web.backend import Backend


@pytest.fixture
def caller(store):
    def caller(scope):
        http = create_api(Backend(store, in_process(store))).test_client()
        http.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {keys.create(store, scope, [scope])[1]}"
        return http

    return caller


def test_jobs_that_delete_or_switch_need_an_admin_key_throughout(store, caller, tmp_path):
    (path := tmp_path / "words.txt").write_text("cat 1 0\n")
    upload = files.save(store, path, path.name)
    admin, other = caller("admin"), caller("jobs")
    for kind, params in [
        ("compact", {}),
        ("backfill", {"features": ["small"], "switch": "yes"}),
        ("import-vectors", {"lang": "en", "remove": True}),
        ("import-vectors", {"lang": "en", "file": upload}),
        ("align-vectors", {"langs": ["es", "en"], "dictionary": upload}),
    ]:
        body = {"kind": kind, "params": params}
        assert "'admin' scope" in other.post("/v1/jobs", json=body).json["detail"]
        path = admin.post("/v1/jobs", json=body).headers["Location"]
        assert other.post("/v1/jobs", json=body | {"resume": True}).status_code == 403
        assert other.post(f"{path}/cancel").status_code == 403
        assert admin.post(f"{path}/cancel").json["status"] == "cancelled"
        assert other.post(f"{path}/retry").status_code == 403
        assert other.get(path).json["status"] == "cancelled"
        assert admin.post(f"{path}/retry").json["status"] == "queued"
    assert len(other.get("/v1/jobs").json["jobs"]) == 5


def test_a_jobs_key_runs_the_same_kind_without_the_parameter(caller):
    http = caller("jobs")
    body = {"kind": "backfill", "params": {"features": ["small"], "switch": "false"}}
    path = http.post("/v1/jobs", json=body).headers["Location"]
    assert [http.post(f"{path}/{verb}").json["status"] for verb in ("cancel", "retry")] == ["cancelled", "queued"]


def test_the_reference_gives_the_scopes(caller):
    schemas = caller("jobs").get("/openapi.json").json["components"]["schemas"]
    scopes = {kind["title"]: kind["x-scope"] for kind in schemas["JobRequest"]["oneOf"]}
    assert (scopes["compact"], scopes["backfill"]) == ("admin", "jobs")
    assert schemas["BackfillParams"]["properties"]["switch"]["x-scope"] == "admin"
