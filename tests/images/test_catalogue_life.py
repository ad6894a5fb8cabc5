"""A product catalogue from its first ingest to its move to the other mode, through the commands and a real model."""

import os

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.ingests import counts
from tests.support.web import picture


def test_a_catalogues_life(both_modes, cluster_env, cli, write, tmp_path, monkeypatch):
    def run(*arguments):
        ran = cli(*arguments, "--collection", "shop", "--json")
        assert ran.code == 0, ran.err
        return ran

    def ingest(products, *options):
        lines = [f"{sku},photos/{name}.jpg,{price}" for sku, (name, price) in products.items()]
        return run("ingest", write("shop.csv", "\n".join(["id,path,price", *lines])), "--features", "small", *options)

    def like(sku, *options, feature="small"):
        return [hit["external_id"] for hit in run("search", "--image", sku, "--feature", feature, *options).lines]

    def export(*options, features="small"):
        result = run("export", tmp_path / "out.parquet", "--features", features, *options).json["result"]
        return {row["external_id"]: row for row in pq.read_table(tmp_path / "out.parquet").to_pylist()}, result["until"]

    for seed, name in enumerate(["mug", "lamp", "rug", "vase"]):
        write(f"photos/{name}.jpg", picture(seed))
    products = {"M1": ("mug", 4.5), "M2": ("mug", 12), "L": ("lamp", 30), "R": ("rug", 8), "V": ("vase", 9)}
    assert counts(ingest(products).json) == (5, 0, 0)
    assert like("M1")[:2] == ["M1", "M2"]
    assert sorted(like("M2", "--where", "price<10")) == ["M1", "R", "V"]
    first, first_time = export()

    write("photos/lamp.jpg", picture(9))
    (tmp_path / "photos/rug.jpg").rename(tmp_path / "photos/carpet.jpg")
    (tmp_path / "photos/vase.jpg").unlink()
    products |= {"R": ("carpet", 8), "M2": ("mug", 6)}
    del products["V"]
    assert ingest(products, "--sync", "--dry-run").json["result"]["names"] == ["photos/vase.jpg"]
    assert counts(ingest(products, "--sync").json) == (3, 1, 0)
    assert sorted(like("M2", "--where", "price<10")) == ["M1", "M2", "R"]

    now, _ = export()
    assert {sku: (row["name"], row["price"]) for sku, row in now.items()} == {
        sku: (f"photos/{name}.jpg", price) for sku, (name, price) in products.items()
    }
    assert now["R"]["small"] == first["R"]["small"] and now["L"]["small"] not in (None, first["L"]["small"])
    assert export("--id", "L", "--id", "M2")[0] == {sku: now[sku] for sku in ("L", "M2")}
    assert cli("export", tmp_path / "out.parquet", "--features", "small", "--id", "V").code == 2

    own = {"M1": [1.0, 0.0], "M2": [1.0, 0.0], "L": [0.0, 1.0], "R": [0.5, 1.0]}
    pq.write_table(pa.table({"id": list(own), "vector": list(own.values())}), tmp_path / "own.parquet")
    assert counts(run("features", "import", "own", tmp_path / "own.parquet").json) == (4, 0, 0)
    assert like("L", "--where", "price<10", feature="own") == ["R", "M1", "M2"]

    if both_modes == "embedded":
        for name in (name for name in cluster_env if "REDIS" not in name):
            monkeypatch.setenv(name, cluster_env[name])
    assert cli("store", "copy").code == 0
    if both_modes == "cluster":
        for name in os.environ.keys() & {*cluster_env, "WORDSIGHT_CACHE_URL"}:
            monkeypatch.delenv(name)
    assert export()[0] == now and export("--until", first_time)[0] == first
    assert {sku: row["own"] for sku, row in export(features="own")[0].items()} == own
    assert counts(ingest(products, "--sync").json) == (0, 4, 0)
    assert cli("collections", "list", "--json").json["features"] == {"own": 3, "small": 3}
