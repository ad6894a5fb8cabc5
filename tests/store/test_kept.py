"""Stores written by each released schema must open, whole, in every later one.

`python -m tests.store.test_kept` keeps a store of the present schema in `kept/`. Never remake an old one.
"""

import json
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pytest

from tests.support.pictures import add_labels, add_pictures, add_vectors, jpeg, vector_of
from wordsight.settings import Settings
from wordsight.store import images, keys, versions
from wordsight_cli.local import LocalClient

KEPT = Path(__file__).with_name("kept")
READINGS = [{"text": "stook", "score": 0.5}, {"text": "stock", "score": 0.4}]


def keep_a_store(home):
    with LocalClient(Settings(home=home)) as client:
        ids = add_pictures(client.store, [1, 2], "kept")
        version = add_vectors(client.store, ids)
        add_labels(client.store, "kept", "coco", "captions", {ids[0]: ["a blur"]})
        lists = home / "lists.jsonl"
        lists.write_text(
            "".join(json.dumps({"id": n, "candidates": READINGS, "truth": "stock"}) + "\n" for n in range(40))
        )
        job = client.run("train-reranker", {"files": [client.upload(lists)], "name": "kept"})
        client.promote("kept")
        expected = {
            "ids": ids,
            "feature": version.reference,
            "job": job["id"],
            "token": keys.create(client.store, "kept", ["score"])[1],
            "ranked": client.rerank([{"candidates": READINGS}])[0]["candidates"],
        }
        with client.store.db.read() as connection:
            schema = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    (home / "expected.json").write_text(json.dumps(expected))
    with tarfile.open(KEPT / f"{schema}.tar.gz", "x:gz") as archive:
        for name in ("wordsight.db", "objects", "expected.json"):
            archive.add(home / name, name)


@pytest.mark.parametrize("archive", sorted(KEPT.glob("*.tar.gz")), ids=lambda path: path.name)
def test_a_kept_store_opens_whole(archive, settings):
    with tarfile.open(archive) as kept:
        kept.extractall(settings.home, filter="data")
    expected = json.loads((settings.home / "expected.json").read_text())
    ids = expected["ids"]

    with LocalClient(settings) as client:
        assert sorted(image["id"] for image in client.images("kept")) == sorted(ids)
        assert all(data[:2] == jpeg(1)[:2] for data in images.read(client.store, ids))
        assert client.call("GET", f"/v1/images/{ids[0]}")["annotations"][0]["value"] == ["a blur"]
        assert versions.lookup(client.store, "resnet50").reference == expected["feature"]
        np.testing.assert_array_equal(client.vectors(ids, "resnet50"), [vector_of(image_id) for image_id in ids])
        assert client.job(expected["job"])["status"] == "succeeded"
        assert keys.authenticate(client.store, expected["token"]).name == "kept"
        reply = client.call("POST", "/v1/rerank", {"items": [{"candidates": READINGS}]})
    assert reply["model"] == "kept@1"
    assert reply["results"][0]["candidates"] == [pytest.approx(reading) for reading in expected["ranked"]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        keep_a_store(Path(folder))
