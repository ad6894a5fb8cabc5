"""`compact` deletes only what its own database recorded."""

import pandas as pd
import pytest
from sqlalchemy import select

from tests.support.pictures import add_pictures, add_vectors, jpeg, vector_of
from wordsight.errors import Unavailable
from wordsight.images import catalogue
from wordsight.store import features, images, ledger, tables, versions

pytestmark = pytest.mark.usefixtures("both_modes")


def keys_of(store):
    return {key for key, _ in store.objects.scan("")}


def test_objects_that_others_put_there_stay(client, store):
    add_vectors(store, add_pictures(store, [1]))
    theirs = {"files/contract.pdf", "images/cat.jpg", "models/a", f"images/ab/{'ab' * 32}-{'0' * 12}", "checkpoints/1"}
    for key in theirs:
        store.objects.put(key, b"theirs")
    before = keys_of(store)
    assert client.run("compact", {"grace_s": 0})["result"]["orphans_dropped"] == 0
    assert keys_of(store) == before >= theirs


def test_what_a_killed_writer_left_goes_once_it_is_old(client, store):
    (key,) = ledger.reserve(store, ["shards/1/shard"])
    store.objects.put(key, b"left behind")
    assert client.run("compact")["result"]["orphans_dropped"] == 0
    assert client.run("compact", {"grace_s": 0})["result"]["orphans_dropped"] == 1
    assert key not in keys_of(store)

    with pytest.raises(Unavailable), store.db.write() as connection:
        ledger.keep(connection, [key])


def test_finished_writes_leave_nothing_in_the_ledger(client, store, tmp_path):
    add_vectors(store, add_pictures(store, [1, 2]))
    (tmp_path / "notes.txt").write_text("notes")
    client.call("DELETE", f"/v1/files/{client.upload(tmp_path / 'notes.txt')}")
    assert store.db.all(select(tables.loose_objects)) == []


def test_an_older_copy_of_the_database_deletes_nothing_until_told_that_it_is_the_one(client, store, cli):
    for seed in (1, 2):
        add_vectors(store, add_pictures(store, [seed]))
    (newer,) = ledger.reserve(store, ["images/00/00"])
    store.objects.put(newer, b"written after the backup")
    with store.db.write() as connection:
        ledger.keep(connection, [newer])
    before = keys_of(store)

    assert "The database is an older copy" in cli("doctor", "--json").out
    ran = cli("compact")
    assert (ran.code, "--discard-newer" in ran.err) == (0, True)
    assert keys_of(store) >= before

    assert "--discard-newer" not in cli("compact", "--discard-newer").err
    assert (newer in keys_of(store), len(list(store.objects.scan("shards/")))) == (False, 1)


@pytest.fixture
def two_versions(store):
    ids = add_pictures(store, [1, 2])
    spec = add_vectors(store, []).spec
    old, new = (versions.register(store, "image", "mine", digest, spec) for digest in ("0" * 12, "1" * 12))
    for version in (old, new):
        features.put(store, version, {image_id: vector_of(image_id) for image_id in ids})
    catalogue.switch(store, new)
    return old, new


def test_an_old_version_stays_unless_dropped_and_then_its_export_fails(two_versions, cli, tmp_path):
    old, _ = two_versions
    export = ("export", tmp_path / "out.parquet", "--features", old.reference)
    until = cli(*export, "--json").json["result"]["until"]
    assert cli("compact", "--json").json["result"]["versions_dropped"] == []
    assert cli(*export, "--until", until).code == 0
    assert pd.read_parquet(export[1])["mine"].notna().all()

    assert cli("compact", "--drop-versions", "--json").json["result"]["versions_dropped"] == [old.reference]
    for options in ((), ("--until", until)):
        ran = cli(*export, *options)
        assert (ran.code, "were dropped by `compact`" in ran.err) == (2, True)


def test_what_an_unfinished_job_reads_stays(two_versions, client, store, tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg(3))
    uploads = [client.upload(tmp_path / "a.jpg"), client.upload(__file__)]
    waiting = [
        client.submit("export", {"features": [two_versions[0].reference]}),
        client.submit("ingest", {"source": uploads[0], "features": []}),
    ]
    with store.db.write() as connection:
        connection.execute(tables.files.update().values(created_at=0))

    result = client.run("compact", {"drop_versions": True})["result"]
    assert (result["versions_dropped"], result["files_dropped"]) == ([], 1)
    assert [client.wait(job)["status"] for job in waiting] == ["succeeded"] * 2
    assert images.read(store, [images.Incoming("", jpeg(3)).id]) == [jpeg(3)]


def test_a_retried_export_takes_what_has_arrived_since(client, store):
    job = client.wait(client.submit("export", {"features": ["resnet50"]}))
    assert job["status"] == "failed"
    add_vectors(store, add_pictures(store, [1, 2]))
    result = client.wait(client.retry(job["id"]))["result"]
    assert (result["rows"], result["missing"]) == (2, {"resnet50": 0})
