"""Search by each kind of query, after deletions, and under settings that name another model."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.pictures import add_pictures, add_vectors, jpeg, vector_of
from wordsight.encoders.arrays import unit
from wordsight.encoders.siglip import Siglip
from wordsight.errors import BadInput, NotFound
from wordsight.images import deletion, extraction
from wordsight.images.search import Query, SearchOptions, nearest_images
from wordsight.store import features, images, serving, state
from wordsight.words.lookup import siglip_vectors


def search(store, image_id, collection=None, limit=100):
    return nearest_images(store, SearchOptions("resnet50", collection, limit), [Query(vector=vector_of(image_id))])[0]


@pytest.fixture
def reads(monkeypatch):
    """The images whose values have been read from the store."""
    read, get = [], features.get
    monkeypatch.setattr(features, "get", lambda store, version, ids: read.extend(ids) or get(store, version, ids))
    return read


def test_deleting_an_image_keeps_the_others_cached_and_indexed(both_modes, store, reads):
    gone, *kept = ids = add_pictures(store, range(80))
    version = add_vectors(store, ids)
    serving.get(store, version, ids)
    assert search(store, gone)[0].id == gone

    deletion.delete_image(store, gone)
    reads.clear()

    assert set(serving.get(store, version, ids)) == set(kept)
    best_first = sorted(kept, key=lambda other: -unit(vector_of(other)) @ vector_of(gone))
    assert [hit.id for hit in search(store, gone, limit=5)] == best_first[:5]
    assert len(search(store, gone)) == len(kept)
    assert {state.group_of(image_id) for image_id in reads} == {state.group_of(gone)}

    add_vectors(store, add_pictures(store, [0]))
    assert search(store, gone)[0].id == gone


def test_deleting_a_collection_takes_its_own_images_and_its_index(both_modes, store):
    shared, own = add_pictures(store, [1, 2], "a")
    images.add(store, "b", [images.Incoming("in b.jpg", jpeg(1))])
    add_vectors(store, [shared, own])
    assert len(search(store, own, "a")) == len(search(store, own)) == 2

    deletion.delete_collection(store, "a")

    assert [hit.id for hit in search(store, own)] == [shared]
    with pytest.raises(NotFound):
        search(store, own, "a")
    add_vectors(store, new := add_pictures(store, [3], "a"))
    assert [hit.id for hit in search(store, own, "a")] == new


def test_building_one_index_does_not_hold_up_another(store, monkeypatch):
    (slow,), (quick,) = add_pictures(store, [1], "slow"), add_pictures(store, [2], "quick")
    add_vectors(store, [slow, quick])
    building, go_on, get = threading.Event(), threading.Event(), features.get

    def held(store, version, ids):
        if slow in ids:
            building.set()
            assert go_on.wait(60)
        return get(store, version, ids)

    monkeypatch.setattr(features, "get", held)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(search, store, slow, "slow")
        building.wait()
        assert search(store, quick, "quick")[0].id == quick
        go_on.set()
        assert first.result()[0].id == slow


def test_a_text_is_encoded_by_the_model_of_the_stored_vectors(store, tmp_path, monkeypatch):
    version = add_vectors(store, add_pictures(store, [1]), "siglip2")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "config.json").write_text("{}")
    other = {"extractors": {"siglip2": str(tmp_path / "other")}, "model_cache": tmp_path / "cache"}
    store.settings = store.settings.model_copy(update=other)
    used = set()
    monkeypatch.setattr(
        Siglip, "encode_texts", lambda self, texts: used.add(self._source[:2]) or np.ones((len(texts), 16), np.float32)
    )
    nearest_images(store, SearchOptions("siglip2", None, 1), [Query(text="a cat")])
    siglip_vectors(store, ["cat"], extraction.spec_of(store, version))
    assert used == {(version.spec["model"], version.spec["revision"])}


def test_a_vector_is_searched_by_its_direction(store, client, cli):
    add_vectors(store, ids := add_pictures(store, range(5)))
    (best,) = client.search(vector=3 * vector_of(ids[2]), feature="resnet50", limit=1)
    assert (best["name"], best["score"]) == ("002.jpg", pytest.approx(1, abs=1e-3))
    ran = cli("search", "--vector", json.dumps(vector_of(ids[4]).tolist()), "--feature", "resnet50", "--json")
    assert ran.lines[0]["id"] == ids[4]
    for vector, message in [
        ([1, 2], "2 numbers, .* 16"),
        ([0] * 16, "zeros"),
        ([1e30], "less than"),
    ]:
        with pytest.raises(BadInput, match=message):
            client.search(vector=vector, feature="resnet50")


def test_a_photo_is_searched_and_not_stored(store, client, cli, tmp_path):
    extraction.fill(store, extraction.targets(store, ["small"]), add_pictures(store, range(4)))
    (photo := tmp_path / "new.jpg").write_bytes(jpeg(2, (120, 80)))
    before = list(store.objects.scan(""))
    assert cli("search", "--photo", photo, "--feature", "small", "--json").lines[0]["name"] == "002.jpg"
    hits = client.search(photo=photo, feature="small", where=["name!=002.jpg", "name!=000.jpg"])
    assert {hit["name"] for hit in hits} == {"001.jpg", "003.jpg"}
    assert list(store.objects.scan("")) == before
    with pytest.raises(BadInput, match="not an image"):
        client.search(photo=b"text", feature="small")
