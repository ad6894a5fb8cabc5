import hashlib

import pytest

from tests.support.pictures import add_pictures, add_vectors, jpeg
from wordsight.errors import BadImage, NotFound
from wordsight.images import catalogue, deletion
from wordsight.images.schemas import Selection
from wordsight.store import features, images, serving
from wordsight.store.images import Incoming

pytestmark = pytest.mark.usefixtures("both_modes")


def stored_objects(store):
    return [key for key, _ in store.objects.scan("images/")]


def test_the_same_bytes_are_stored_once_under_any_number_of_names(store):
    data = jpeg(1)
    assert images.add(store, "a", [Incoming("one.jpg", data), Incoming("two.jpg", data)]) == [True, True]
    assert images.add(store, "a", [Incoming("one.jpg", data)]) == [False]
    assert images.add(store, "b", [Incoming("one.jpg", data)]) == [True]

    image_id = hashlib.sha256(data).hexdigest()
    assert len(stored_objects(store)) == 1
    assert images.read(store, [image_id]) == [data]
    held = catalogue.describe_image(store, image_id)["members"]
    assert sorted((row["collection"], row["name"]) for row in held) == [
        ("a", "one.jpg"),
        ("a", "two.jpg"),
        ("b", "one.jpg"),
    ]


def test_half_an_image_is_refused_alone(store):
    whole, half = images.add(store, "a", [Incoming("whole", jpeg(1)), Incoming("half", jpeg(2, (400, 300))[:3000])])
    assert whole is True
    assert isinstance(half, BadImage)
    assert len(stored_objects(store)) == 1


def test_bytes_that_changed_in_storage_are_never_returned(store):
    (image_id,) = add_pictures(store, [1])
    store.objects.put(stored_objects(store)[0], jpeg(2))
    assert isinstance(images.read(store, [image_id])[0], BadImage)


def test_a_name_pattern_treats_sql_wildcards_as_text(store):
    names = ["100%_a.jpg", "100xya.jpg", "Cats/1.jpg", "bad\udcff\0.jpg"]
    images.add(store, "a", [Incoming(name, jpeg(seed)) for seed, name in enumerate(names)])

    def matching(pattern):
        return [row.name for row in store.db.all(catalogue.selected(store, Selection(match=pattern)))]

    assert matching("100%_*") == ["100%_a.jpg"]
    assert matching("cats/?.jpg") == ["Cats/1.jpg"]
    assert matching("bad*") == ["bad\\udcff\\x00.jpg"]


def test_an_image_goes_only_when_no_collection_holds_it(store):
    shared, own = add_pictures(store, [1, 2], "a")
    add_pictures(store, [1], "b")
    version = add_vectors(store, [shared, own])
    stale = serving.cache_keys(store, version, [own])
    assert set(serving.get(store, version, [shared, own])) == {shared, own}

    assert deletion.delete_collection(store, "a") == 1

    assert set(serving.get(store, version, [shared, own])) == {shared}
    assert store.cache.get(stale) == {}
    assert len(stored_objects(store)) == 1
    assert catalogue.collection_names(store) == ["b"]
    with pytest.raises(NotFound):
        catalogue.describe_image(store, own)


def test_deletion_wins_over_an_extraction_under_way(store):
    ids = add_pictures(store, [1, 2])
    deletion.delete_image(store, ids[0])
    assert set(features.get(store, add_vectors(store, ids), ids)) == {ids[1]}


def test_adding_an_image_again_restores_its_lost_bytes(store):
    ids = add_pictures(store, [1])
    store.objects.delete(stored_objects(store))
    features.put(store, add_vectors(store, []), {ids[0]: features.Failed("missing")})
    add_pictures(store, [1])
    assert images.read(store, ids) == [jpeg(1)]


def test_an_image_deleted_while_it_is_being_added_is_stored_afresh(store, monkeypatch):
    ids = add_pictures(store, [1])

    def delete_after_looking(*_):
        monkeypatch.undo()
        deletion.delete_image(store, ids[0])
        return set(ids)

    monkeypatch.setattr(images, "existing", delete_after_looking)
    add_pictures(store, [1], "b")
    assert images.read(store, ids) == [jpeg(1)]
