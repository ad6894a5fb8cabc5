"""An index that follows the database, and its copy in the object store."""

from contextlib import closing
from datetime import date
from decimal import Decimal

import numpy as np
import pytest

from tests.support.pictures import add_pictures, add_vectors, jpeg, vector_of
from wordsight.errors import Unavailable
from wordsight.images import catalogue, deletion, index
from wordsight.images.cell_cache import CellCache
from wordsight.images.schemas import Selection
from wordsight.images.search import Query, SearchOptions, nearest_images
from wordsight.maintenance.copying import copy_store
from wordsight.settings import Settings
from wordsight.store import columns, features, images, rows, tables
from wordsight.store.incoming import Incoming
from wordsight.store.store import open_store


@pytest.fixture(autouse=True)
def _small_limit(monkeypatch):
    monkeypatch.setenv("WORDSIGHT_EXACT_SEARCH_ROWS", "10")
    monkeypatch.setattr("wordsight.store.store.RECENT_S", 0)


@pytest.fixture
def ids(store):
    add_vectors(store, ids := add_pictures(store, range(30)))
    return ids


@pytest.fixture
def reads(monkeypatch):
    read, get = [], features.get
    monkeypatch.setattr(features, "get", lambda store, version, ids: read.extend(ids) or get(store, version, ids))
    return read


def search(store, image_id, limit=100, where=()):
    options = SearchOptions("resnet50", None, limit, where)
    return [hit.id for hit in nearest_images(store, options, [Query(vector=vector_of(image_id))])[0]]


def saved(store):
    """The saved indexes' numbers of rows, once it is checked that their objects are all that there are."""
    found = store.db.all(tables.search_indexes.select())
    assert {row.key for row in found} == {key for key, _ in store.objects.scan("indexes/")}
    return [row.rows for row in found]


def as_new_replica():
    index._held.clear()


def test_a_new_replica_reads_only_what_came_after_the_saved_index(both_modes, store, ids, reads):
    (late,) = add_pictures(store, [30])
    assert set(search(store, ids[0])) == set(ids)
    assert saved(store) == [30]

    deletion.delete_image(store, ids[0])
    add_vectors(store, [late, *(new := add_pictures(store, [31]))])
    as_new_replica()
    reads.clear()
    assert set(search(store, ids[0])) == {*ids[1:], late, *new}
    assert sorted(reads) == sorted([late, *new])

    add_vectors(store, add_pictures(store, range(32, 40)))
    assert search(store, late)[0] == late
    assert saved(store) == [39]


def test_a_shard_that_commits_after_a_later_one_is_taken_in(store, ids):
    (late,) = add_pictures(store, [30])
    add_vectors(store, add_pictures(store, [31]))
    with store.db.write() as connection:
        connection.exec_driver_sql("INSERT INTO shards VALUES (1000, 1, 'later', 0)")
    assert late not in search(store, late)
    add_vectors(store, [late])
    with store.db.write() as connection:
        connection.exec_driver_sql("INSERT INTO shards SELECT 500, 1, 'moved', size FROM shards WHERE id > 1000")
        connection.exec_driver_sql("UPDATE features SET shard_id = 500 WHERE shard_id > 1000")
        key = connection.exec_driver_sql("DELETE FROM shards WHERE id > 1000 RETURNING key").scalar_one()
        connection.execute(tables.shards.update().filter_by(id=500).values(key=key))
    assert search(store, late)[0] == late


def test_vectors_that_were_out_of_reach_are_found_once_they_are_back(store, ids):
    version = add_vectors(store, [late := add_pictures(store, [30])[0]])
    key = store.db.first(tables.shards.select().order_by(tables.shards.c.id.desc())).key
    data = store.objects.get(key)
    store.objects.delete([key])
    assert late not in search(store, late)
    store.objects.put(key, data)
    features.get(store, version, [late])
    assert search(store, late)[0] == late


def test_a_damaged_index_is_built_again_and_a_failed_save_stops_no_search(store, ids, monkeypatch):
    expected = search(store, ids[0])
    key = store.db.first(tables.search_indexes.select()).key
    store.objects.put(key, store.objects.get(key)[:-40] + bytes(40))
    as_new_replica()
    assert search(store, ids[0]) == expected
    assert store.db.first(tables.search_indexes.select()).key != key

    def refuse(*_):
        raise Unavailable("The disk is full.")

    monkeypatch.setattr(store.objects, "put_file", refuse)
    add_vectors(store, new := add_pictures(store, range(30, 40)))
    assert search(store, new[0])[0] == new[0]


def test_compact_takes_deleted_images_out_of_saved_indexes(both_modes, store, ids, client, cli):
    assert "default" in cli("index", "--feature", "resnet50").out
    deletion.delete_image(store, ids[0])
    client.run("compact")
    assert saved(store) == [29]
    assert set(search(store, ids[0])) == set(ids[1:])
    deletion.delete_collection(store, "default")
    client.run("compact")
    assert saved(store) == []


def test_a_copy_of_the_store_has_the_index_though_it_gives_out_deleted_rows_ids(store, ids, reads, tmp_path):
    search(store, ids[0])
    deletion.delete_image(store, ids[-1])
    with closing(open_store(Settings(home=tmp_path / "copy"))) as copy:
        copy_store(store, copy)
        add_vectors(copy, new := add_pictures(copy, [99]))
        reads.clear()
        assert search(copy, new[0])[0] == new[0]
        assert reads == new


def test_the_limit_is_filled_past_rows_that_share_a_picture_or_were_removed(store, ids):
    images.add(store, "default", [Incoming(f"{n}", jpeg(0), f"{n}", known_by_id=True) for n in range(400)])
    expected = search(store, ids[0])
    assert len(expected) == 30
    assert search(store, ids[0], 3) == expected[:3]
    nearest = store.db.all(tables.members.select().where(tables.members.c.image_id.in_(expected[1:21])))
    rows.remove(store, "default", [row.id for row in nearest])
    assert search(store, ids[0], 3) == [ids[0], *expected[21:23]]


def test_conditions_in_memory_agree_with_the_database(both_modes, store):
    table = {
        "price": [1.5, 10, None, -3.0],
        "count": [2**60, 2**60 + 1, 0, None],
        "exact": [Decimal("0.10"), Decimal("0.30"), None, Decimal("7.00")],
        "colour": ["café", "cafe\u0301", "", None],
        "new": [True, False, None, True],
        "day": [date(2024, 1, 31), None, date(2025, 1, 1), date(2023, 5, 5)],
        "tags": [["a"], None, [], ["b"]],
    }
    conditions = {
        "price": ["<10", "<=10", ">-3", "=1.5", "!=1.5", "=", "!="],
        "exact": ["=0.1", ">=0.3"],
        "colour": ["=café", "!=café", "=", "!=", ">cafz", ">=c"],
        "new": ["=yes", "!=true"],
        "day": [">2024-01-31", "==2025-01-01"],
        "tags": ["=", "!="],
        "id": ["=r2", "!=r2"],
        "count": ["=0", f">{2**60}", f"!={2**60}"],
    }
    cache = CellCache("shop")
    for number in range(4):
        row = Incoming(f"{number}.jpg", jpeg(number), f"r{number}", known_by_id=True)
        row.columns, row.types = columns.encode({name: cells[number] for name, cells in table.items()})
        images.add(store, "shop", [row])
        every = index.row_ids(store, catalogue.selected(store, Selection()))
        cache.may_meet(store, every, ["price=1"])
    for condition in (column + test for column, tests in conditions.items() for test in tests):
        true = np.isin(every, index.row_ids(store, catalogue.selected(store, Selection(where=[condition]))))
        expected = np.ones(4, bool) if str(2**60) in condition else true
        assert cache.may_meet(store, every, [condition]).tolist() == expected.tolist(), condition
    assert not cache.may_meet(store, every, ["unknown=1"]).any()
