"""Vectors from a user's file."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.ingests import counts
from tests.support.pictures import jpeg
from wordsight.errors import BadInput, Conflict, NotFound
from wordsight.images.repair import submit_repairs
from wordsight.store import images, keys, tables
from wordsight.store.incoming import Incoming
from wordsight_client import Client

VECTORS = {"1": [1.0, 0.0, 0.0], "2": [0.0, 2.0, 0.0], "3": [0.5, 0.0, 0.25]}


@pytest.fixture
def shop(store, monkeypatch):
    """The rows `3` and `twin` share a picture."""
    monkeypatch.setattr("wordsight.store.store.RECENT_S", 0)
    seeds = {"1": 1, "2": 2, "3": 3, "twin": 3, "4": 4, "5": 5}
    rows = [Incoming(f"{key}.jpg", jpeg(seed), key, known_by_id=True) for key, seed in seeds.items()]
    images.add(store, "shop", rows)


@pytest.fixture
def table(tmp_path):
    def table(vectors=None, **columns):
        pq.write_table(pa.table(columns or {"id": list(vectors), "vector": list(vectors.values())}), path)
        return path

    path = tmp_path / "mine.parquet"
    return table


def served(client, feature="mine"):
    body = {"features": [feature], "ids": ["1", "2", "3", "4", "5"], "collection": "shop"}
    found = {row["id"]: row["features"][feature] for row in client.call("POST", "/v1/features", body)["results"]}
    return {key: entry["value"] for key, entry in found.items() if entry["status"] == "present"}


def causes(client, job):
    return {item["name"]: item["cause"] for item in client.items(job["id"], "failed")}


def test_imported_vectors_are_served_searched_and_exported(both_modes, shop, cli, client, table, tmp_path):
    assert cli("features", "import", "mine", table(VECTORS), "--collection", "shop").code == 0
    assert served(client) == VECTORS
    hits = client.search(id="1", collection="shop", feature="mine")
    assert [(hit["external_id"], hit["score"]) for hit in hits] == [
        ("1", 1.0),
        ("3", pytest.approx(0.894, abs=0.001)),
        ("twin", pytest.approx(0.894, abs=0.001)),
        ("2", 0.0),
    ]
    out = tmp_path / "out.parquet"
    assert cli("export", out, "--features", "mine").code == 0
    exported = {row["external_id"]: row["mine"] for row in pq.read_table(out).to_pylist()}
    assert exported == VECTORS | {"twin": VECTORS["3"], "4": None, "5": None}

    client.import_features("again", out, "shop")
    assert served(client, "again") == VECTORS


def test_importing_again_adds_to_a_version_and_never_changes_one(both_modes, shop, client, table):
    first = client.import_features("mine", table(VECTORS), "shop")["result"]["feature"]
    more = VECTORS | {"4": [4.0, 4.0, 4.0]}
    job = client.import_features("mine", table(more), "shop")
    assert (job["result"]["feature"], counts(job)) == (first, (1, 3, 0))

    job = client.import_features("mine", table({"2": [9.0, 9.0, 9.0]}), "shop")
    assert served(client) == served(client, job["result"]["feature"]) == more | {"2": [9.0, 9.0, 9.0]}
    assert served(client, first) == more
    assert "3 images" in job["result"]["notes"][0]
    assert client.search(id="4", collection="shop", feature="mine", limit=2)[1]["score"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("vector", "options"), [([7.0, 7.0], {}), ([7.0, 7.0, 7.0], {"replace": True})])
def test_another_models_vectors_are_served_once_no_image_would_lose_its_own(shop, client, table, vector, options):
    client.import_features("mine", table(VECTORS), "shop")
    with pytest.raises(Conflict, match=r"2 images .* `wordsight features import mine@") as refusal:
        client.import_features("mine", table({"1": vector}), "shop", **options)
    assert served(client) == VECTORS
    reference = str(refusal.value).split("features import ")[1].partition("`")[0]
    with pytest.raises(Conflict, match="other vectors"):
        client.import_features(reference, table({"1": [-number for number in vector]}), "shop")
    client.import_features(reference, table({"2": vector, "3": vector}), "shop")
    assert served(client) == dict.fromkeys(VECTORS, vector)


def test_only_an_admin_replaces_what_is_served(shop, store, server, table):
    with Client(server.url, keys.create(store, "loader", ["jobs", "score"])[1]) as loader:
        loader.import_features("mine", table(VECTORS), "shop")
        result = loader.import_features("mine", table({"1": [5.0, 5.0, 5.0]}), "shop")["result"]
        assert not result["served"]
        assert served(loader) == VECTORS
        assert served(loader, result["feature"])["1"] == [5.0, 5.0, 5.0]


def test_bad_rows_fail_by_name_and_the_others_are_stored(shop, store, client, table):
    rows = [
        ("1", [1.0, 2.0]),
        ("1", [1.0, 2.0]),
        ("2", [1.0, float("nan")]),
        ("2", [1.0, None]),
        ("2", [1.0, 1e300]),
        ("3", [1.0, 0.0]),
        ("twin", [0.0, 1.0]),
        ("4", [1.0, 2.0, 3.0]),
        ("5", None),
        ("late", [3.0, 4.0]),
        (None, [3.0, 4.0]),
    ]
    job = client.import_features("mine", table(id=[row[0] for row in rows], vector=[row[1] for row in rows]), "shop")
    assert counts(job) == (2, 0, 9)
    assert causes(client, job) == {
        "2": "not finite",
        "3": "one picture, different vectors",
        "twin": "one picture, different vectors",
        "4": "wrong length",
        "5": "no vector",
        "late": "unknown id",
        "row 11": "no id",
    }
    assert served(client) == {"1": [1.0, 2.0]}

    images.add(store, "shop", [Incoming("late.jpg", jpeg(9), "late", known_by_id=True)])
    assert counts(client.wait(client.retry(job["id"]))) == (3, 0, 8)


def test_rows_that_share_a_picture_may_differ_by_rounding(shop, client, table):
    job = client.import_features("mine", table({"3": [1.0, 2.0], "twin": [1.0001, 2.0]}), "shop")
    assert counts(job) == (2, 0, 0)
    assert served(client) == {"3": [1.0, 2.0]}


@pytest.mark.parametrize(
    ("ids", "kind"),
    [
        ([1, 2], pa.list_(pa.float64())),
        ([1.0, 2.0], pa.list_(pa.float32(), 2)),
        (pa.array([" 1", "2 "]).dictionary_encode(), pa.large_list(pa.float16())),
        (["1", "2"], pa.list_(pa.int8())),
    ],
)
def test_any_kind_of_ids_and_lists_gives_the_same(shop, client, table, ids, kind):
    vectors = pa.array([[1, 2], [3, 4]], pa.list_(pa.float32())).cast(kind)
    client.import_features("mine", table(ID=ids, embedding=vectors, price=[1, 2]), "shop")
    assert served(client) == {"1": [1.0, 2.0], "2": [3.0, 4.0]}


def test_a_file_that_cannot_be_used_stores_nothing(shop, client, table, tmp_path):
    for columns, message in [
        ({"sku": ["1"], "vector": [[1.0]]}, "--id-column: sku, vector"),
        ({"id": ["1"], "a": [[1.0]], "b": [[1.0]]}, "no column is named 'vector'"),
        ({"id": ["1"], "vector": ["[1.0]"]}, "list of numbers"),
        ({"id": ["1", "2"], "vector": [[1.0], [1.0, 2.0]]}, "one length"),
        ({"id": pa.array([], pa.string()), "vector": pa.array([], pa.list_(pa.float32()))}, "no rows"),
    ]:
        with pytest.raises(BadInput, match=message):
            client.import_features("mine", table(**columns), "shop")
    (text := tmp_path / "mine.csv").write_text("id,vector\n1,0.5\n")
    (cut := tmp_path / "cut.parquet").write_bytes(table(VECTORS).read_bytes()[:-20])
    for path, message in [(text, "not a Parquet file"), (cut, "cut short")]:
        with pytest.raises(BadInput, match=message):
            client.import_features("mine", path, "shop")
    with pytest.raises(NotFound, match="shop"):
        client.import_features("mine", table(VECTORS), "shoq")
    with pytest.raises(Conflict, match="computes siglip2 itself"):
        client.import_features("siglip2", table(VECTORS), "shop")
    assert causes(client, client.wait(client.submit_import("mine", table({"1": [0.0]}), collection="shop"))) == {
        "1": "all zeros"
    }
    assert client.call("GET", "/v1/features")["versions"] == []


def test_a_damaged_vector_is_mended_by_importing_again(shop, store, client, table):
    client.import_features("mine", table(VECTORS), "shop")
    store.objects.put(store.db.first(tables.shards.select()).key, np.zeros(9, "<f4").tobytes())
    assert served(client) == {}
    assert submit_repairs(store) == []
    assert counts(client.import_features("mine", table(VECTORS), "shop")) == (3, 0, 0)
    assert served(client) == VECTORS
