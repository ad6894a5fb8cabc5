import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.pictures import add_pictures, add_vectors, jpeg, vector_of
from wordsight.errors import Conflict
from wordsight.images import catalogue, deletion
from wordsight.maintenance import compaction
from wordsight.store import features, images, ledger, shards, versions
from wordsight.store.features import Failed
from wordsight.store.objects import FolderObjects


def shard_keys(store):
    return [key for key, _ in store.objects.scan("shards/")]


def assert_intact(store, version, ids):
    found = features.get(store, version, ids)
    assert set(found) == set(ids)
    for image_id in ids:
        np.testing.assert_array_equal(found[image_id], vector_of(image_id))


@given(vectors=st.lists(st.binary(min_size=1, max_size=40), min_size=1, max_size=30), data=st.data())
def test_any_rows_of_a_shard_read_back_as_written(tmp_path, vectors, data):
    objects = FolderObjects(tmp_path)
    written = dict(zip(shards.write(objects, "shard", vectors), vectors, strict=True))
    wanted = data.draw(st.lists(st.sampled_from(list(written)), min_size=1, unique=True))
    assert shards.read(objects, wanted) == {place: written[place] for place in wanted}


@pytest.mark.usefixtures("both_modes")
class TestInBothModes:
    def test_a_value_replaces_a_failure_and_nothing_replaces_a_value(self, store):
        (image_id,) = add_pictures(store, [1])
        version = versions.register(store, "image", "labels", "v1", {})
        features.put(store, version, {image_id: Failed("no")})
        assert features.get(store, version, [image_id]) == {image_id: Failed("no")}
        assert features.present(store, version, [image_id]) == set()

        for value in (["first"], ["second"], Failed("late")):
            features.put(store, version, {image_id: value})
        assert features.get(store, version, [image_id, "absent"]) == {image_id: ["first"]}

    def test_coverage_counts_each_image_of_a_collection_once(self, store):
        def held():
            return next(found for found in catalogue.describe_collections(store) if found["name"] == "held")

        ids = add_pictures(store, range(4), "held")
        images.add(store, "held", [images.Incoming("another name.jpg", jpeg(0))])
        assert held() == {"name": "held", "rows": 5, "images": 4, "columns": {}, "features": {}}

        add_vectors(store, [*ids[:3], *add_pictures(store, [9], "elsewhere")], "resnet50")
        features.put(store, add_vectors(store, ids[:1], "vgg16"), {ids[1]: Failed("no")})
        assert held()["features"] == {"resnet50": 3, "vgg16": 1}

    def test_a_new_version_is_served_only_after_a_switch_that_loses_nothing(self, store):
        ids = add_pictures(store, [1, 2])
        old, new = (versions.register(store, "image", "labels", digest, {}) for digest in ("v1", "v2"))
        features.put(store, old, dict.fromkeys(ids, "old"))
        features.put(store, new, {ids[0]: "new"})
        assert versions.lookup(store, "labels") == old
        with pytest.raises(Conflict, match="1 images have labels@v1"):
            catalogue.switch(store, new)

        features.put(store, new, {ids[1]: "new"})
        catalogue.switch(store, new)
        assert versions.lookup(store, "labels") == new
        assert compaction.drop_superseded_versions(store) == ["labels@v1"]
        assert features.get(store, old, ids) == {}
        assert features.get(store, new, ids) == dict.fromkeys(ids, "new")

    @pytest.mark.parametrize("damage", [lambda data: bytes([data[0] ^ 1]) + data[1:], lambda data: data[:10]])
    def test_a_corrupt_row_counts_as_missing(self, store, damage):
        ids = sorted(add_pictures(store, [1, 2]))
        version = add_vectors(store, ids)
        (key,) = shard_keys(store)
        store.objects.put(key, damage(store.objects.get(key)))

        assert ids[0] not in features.get(store, version, ids)
        assert ids[0] not in features.present(store, version, ids)
        add_vectors(store, ids)
        assert_intact(store, version, ids)

    def test_a_shard_that_was_only_out_of_reach_is_served_again(self, store):
        ids = add_pictures(store, [1])
        version = add_vectors(store, ids)
        (key,) = shard_keys(store)
        data = store.objects.get(key)
        store.objects.delete([key])
        assert features.get(store, version, ids) == {}
        features.put(store, version, {ids[0]: Failed("the image is out of reach too")})

        store.objects.put(key, data)
        assert_intact(store, version, ids)
        assert features.present(store, version, ids) == set(ids)

    def test_compaction_merges_shards_and_drops_deleted_rows(self, store):
        ids = add_pictures(store, range(6))
        for image_id in ids:
            version = add_vectors(store, [image_id])
        deletion.delete_image(store, ids[0])

        assert compaction.merge_shards(store, lambda: ledger.purge(store)) == vector_of(ids[0]).nbytes

        (key,) = shard_keys(store)
        assert vector_of(ids[0]).tobytes() not in store.objects.get(key)
        assert_intact(store, version, ids[1:])
        compaction.merge_shards(store, lambda: ledger.purge(store))
        assert shard_keys(store) == [key]

    def test_a_reader_follows_rows_that_compaction_moves_under_it(self, store, monkeypatch):
        ids = add_pictures(store, [1, 2])
        for image_id in ids:
            version = add_vectors(store, [image_id])

        def compact_first(objects, places):
            monkeypatch.undo()
            compaction.merge_shards(store, lambda: ledger.purge(store))
            return shards.read(objects, places)

        monkeypatch.setattr(shards, "read", compact_first)
        assert_intact(store, version, ids)

    def test_a_text_is_encoded_once(self, store):
        asked = []

        def encode(texts):
            asked.extend(texts)
            return np.array([[len(text), 1] for text in texts], np.float32)

        features.text_vectors(store, "encoder", "v1", ["a", "bb", "a"], encode)
        again = features.text_vectors(store, "encoder", "v1", ["ccc", "bb"], encode)
        assert asked == ["a", "bb", "ccc"]
        assert again.tolist() == [[3, 1], [2, 1]]
