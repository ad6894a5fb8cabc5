"""A deleted image can be had from no upload, export or spare copy."""

import hashlib
import shutil
import sys

import pandas as pd
import pytest

from tests.support.pictures import add_pictures, add_vectors, jpeg, write_folder
from wordsight.errors import NotFound
from wordsight.images import deletion
from wordsight.store import features, images, ledger, rows

pytestmark = pytest.mark.usefixtures("both_modes")

DOOMED = hashlib.sha256(jpeg(1)).hexdigest()


@pytest.fixture
def can_download(client, tmp_path):
    def can_download(file_id):
        try:
            client.download(file_id, tmp_path / "downloaded")
        except NotFound:
            return False
        return True

    return can_download


def test_uploads_and_exports_go_with_an_image_that_they_hold_and_others_stay(client, store, can_download, tmp_path):
    photos, others = write_folder(tmp_path / "photos", [1, 2]), write_folder(tmp_path / "others", [3])
    sources = [photos, photos / "001.jpg", shutil.make_archive(tmp_path / "photos", "zip", photos)]
    holding, unrelated = [client.upload(path) for path in sources], [client.upload(others), client.upload(__file__)]
    for collection, source in (("a", holding[0]), ("b", unrelated[0])):
        client.run("ingest", {"source": source, "collection": collection, "features": []})
    add_vectors(store, [image["id"] for image in client.images()])
    for collection, listed in (("a", holding), ("b", unrelated)):
        listed.append(client.run("export", {"features": ["resnet50"], "collection": collection})["result"]["file"])

    client.call("DELETE", f"/v1/images/{DOOMED}")

    assert [can_download(file_id) for file_id in holding + unrelated] == [False] * 4 + [True] * 3
    assert not any(jpeg(1) in store.objects.get(key) for key, _ in store.objects.scan(""))


def test_an_upload_that_a_job_has_yet_to_read_is_hidden_until_that_job_ends(client, store, can_download, tmp_path):
    add_pictures(store, [1])
    upload = client.upload(write_folder(tmp_path / "photos", [1, 2]))
    job = client.submit("ingest", {"source": upload, "collection": "next", "features": []})

    client.call("DELETE", "/v1/collections/default")

    assert not can_download(upload)
    assert client.wait(job)["counts"]["done"] == 2
    assert client.run("compact")["result"]["files_dropped"] == 1


def test_an_image_deleted_during_an_export_is_not_in_it(cli, store, tmp_path, monkeypatch):
    ids = add_pictures(store, [1, 2])
    add_vectors(store, ids)
    as_of = features.as_of

    def delete_after_reading(*arguments):
        values = as_of(*arguments)
        if DOOMED in values:
            deletion.delete_image(store, DOOMED)
        return values

    monkeypatch.setattr(features, "as_of", delete_after_reading)
    assert cli("export", tmp_path / "out.parquet", "--features", "resnet50").code == 0
    assert pd.read_parquet(tmp_path / "out.parquet")["id"].tolist() == ids[1:]
    assert list(store.objects.scan("files/")) == []


def stored_images(store):
    return sorted(hashlib.sha256(store.objects.get(key)).hexdigest() for key, _ in store.objects.scan("images/"))


def test_the_copy_that_an_interrupted_ingest_left_goes_with_its_image(store, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(rows, "put", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            add_pictures(store, [1, 2])
    _, other = add_pictures(store, [1, 2])
    assert stored_images(store) == sorted([DOOMED, other] * 2)
    deletion.delete_image(store, DOOMED)
    assert stored_images(store) == [other] * 2


def test_an_ingest_outlives_the_deletion_of_an_image_that_it_is_writing(store, monkeypatch):
    reserve = ledger.reserve

    def reserve_and_be_overtaken(*arguments):
        monkeypatch.setattr(ledger, "reserve", reserve)
        keys = reserve(*arguments)
        add_pictures(store, [1], "other")
        deletion.delete_collection(store, "other")
        return keys

    monkeypatch.setattr(ledger, "reserve", reserve_and_be_overtaken)
    ids = add_pictures(store, [1, 2])
    assert stored_images(store) == sorted(ids)
    assert list(images.read(store, ids)) == [jpeg(1), jpeg(2)]
