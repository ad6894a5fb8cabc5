import hashlib
import io
from contextlib import closing

import msgpack
import pytest
from sqlalchemy import event

from tests.support.pictures import add_pictures, add_vectors, jpeg, vector_of
from wordsight.store.store import open_store

ABSENT = "0" * 64


def test_an_image_is_taken_as_a_body_or_a_form(http):
    data = jpeg(1)
    raw = http.post("/v1/images", data=data, content_type="application/x-www-form-urlencoded")
    form = http.post("/v1/images?collection=mine", data={"file": (io.BytesIO(data), "cat.jpg")})
    assert raw.json == form.json == {"id": hashlib.sha256(data).hexdigest()}
    assert [image["name"] for image in http.get("/v1/images?collection=mine").json["images"]] == ["cat.jpg"]


def test_features_can_be_extracted_on_upload(client):
    image_id = client.add_image(jpeg(1), features=["small"])
    assert client.vectors([image_id], "small").shape == (1, 512)


def test_features_come_in_request_order_as_json_or_msgpack(http, store):
    (image_id,) = add_pictures(store, [1])
    version = add_vectors(store, [image_id])
    body = {"images": [ABSENT, image_id], "features": ["resnet50", "caption"]}

    absent, present = http.post("/v1/features", json=body).json["results"]
    assert absent["features"]["resnet50"] == {"status": "missing", "version": version.version, "value": None}
    assert present["features"]["caption"] == {"status": "missing", "version": None, "value": None}
    assert present["features"]["resnet50"]["value"] == pytest.approx(vector_of(image_id).tolist())

    packed = msgpack.unpackb(http.post("/v1/features", json=body, headers={"Accept": "application/msgpack"}).data)
    assert packed["results"][1]["features"]["resnet50"]["value"] == {
        "shape": [16],
        "float32": vector_of(image_id).tobytes(),
    }


def test_features_take_one_query_and_then_none(http, store, monkeypatch):
    monkeypatch.setattr("wordsight.store.store.RECENT_S", 3600)
    ids = add_pictures(store, range(50))
    add_vectors(store, ids)
    http.post("/v1/features", json={"images": [ABSENT], "features": ["resnet50"]})
    queries = []
    event.listen(store.db.engine, "before_cursor_execute", lambda *call: queries.append(call[2]))

    for _ in range(2):
        assert http.post("/v1/features", json={"images": ids, "features": ["resnet50"]}).status_code == 200
    assert len([query for query in queries if "FROM features" in query]) == 1


def test_lists_are_paged_by_cursor(client, store):
    ids = add_pictures(store, range(5))
    first = client.call("GET", "/v1/images", limit=3)
    second = client.call("GET", "/v1/images", limit=3, cursor=first["next"])
    assert sorted(image["id"] for image in first["images"] + second["images"]) == sorted(ids)
    assert second["next"] is None


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("/v1/features", {"images": ["nope"], "features": ["resnet50"]}, 422, "images[0]"),
        ("/v1/features", {"images": [ABSENT], "features": ["resnet5"]}, 422, "resnet5"),
        ("/v1/features", {"images": [ABSENT] * 2000, "features": ["resnet50"]}, 422, "1024"),
        ("/v1/features", {"features": ["resnet50"]}, 422, "images or words"),
        ("/v1/jobs", {"kind": "nope"}, 422, "backfill"),
        ("/v1/jobs", {"kind": "backfill", "params": {"features": ["a"], "colection": "b"}}, 422, "params.colection"),
        ("/v1/jobs", {"kind": "ingest", "params": {"source": "file-" + "0" * 32}}, 404, "no file"),
        ("/v1/jobs/nope/cancel", None, 404, "nope"),
        ("/v1/images", {"not": "an image"}, 422, "image"),
        ("/v1/search", {"text": "cat"}, 404, "backfill"),
        ("/v1/models/nope/promote", {}, 404, "nope"),
        ("/v1/models/default/promote", {}, 422, "task"),
        ("/v1/nowhere", {}, 404, "not found"),
    ],
)
def test_an_error_names_its_cause(http, path, body, status, named):
    reply = http.post(path, json=body)
    assert (reply.status_code, reply.content_type) == (status, "application/problem+json")
    assert named in reply.json["detail"]


@pytest.mark.parametrize(
    "body", [b"{", b"[" * 100_000, b"\xff\xfe", b'{"kind": "compact", "params": {"grace_s": NaN}}']
)
def test_a_body_that_is_not_usable_json_is_refused(http, body):
    assert http.post("/v1/jobs", data=body).status_code == 422


@pytest.mark.parametrize("path", ["/v1/features", "/v1/images", "/v1/files"])
def test_a_body_past_its_limit_is_refused(connect, settings, path):
    limits = {"max_body_mb": 1, "max_image_mb": 1, "max_file_mb": 1}
    with closing(open_store(settings.model_copy(update=limits))) as store:
        for size in ((1 << 20) + 1, 12 << 20):
            reply = connect(store, "admin").post(path, data=bytes(size))
            assert reply.status_code == 413
            assert "WORDSIGHT_MAX_" in reply.json["detail"]


def test_a_file_keeps_its_bytes_and_its_name_stays_text(http):
    file_id = http.post("/v1/files", query_string={"name": 'a "b";é.tsv'}, data=b"content").json["id"]
    reply = http.get(f"/v1/files/{file_id}")
    assert reply.data == b"content"
    assert reply.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%20%22b%22%3B%C3%A9.tsv"
