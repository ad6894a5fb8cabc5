"""Backing a store up, and moving it between the two modes."""

import shutil
import stat
from contextlib import closing

import numpy as np
import pytest

from tests.support.pictures import add_labels, add_pictures, add_vectors, jpeg, vector_of
from wordsight.images import deletion
from wordsight.maintenance import copying
from wordsight.settings import Settings
from wordsight.store import annotations, features, images, keys, models, versions
from wordsight.store.store import open_store


@pytest.fixture
def filled(store, client, tmp_path):
    """Checks that the store which some settings name holds what this one was given."""
    ids = add_pictures(store, range(3))
    add_vectors(store, ids)
    add_labels(store, "default", "coco", "captions", {ids[0]: ["naïve \0 text"]})
    models.save(store, "rerank", "mine", "reranker", {"weights": np.arange(3)}, {"seed": 0.1})
    token = keys.create(store, "mine", ["score"])[1]
    job = client.run("export", {"features": ["resnet50"]})

    def check(settings):
        with closing(open_store(settings)) as copy:
            assert images.read(copy, ids) == [jpeg(seed) for seed in range(3)]
            vectors = features.get(copy, versions.lookup(copy, "resnet50"), ids)
            np.testing.assert_array_equal([vectors[i] for i in ids], [vector_of(i) for i in ids])
            assert annotations.of(copy, ids)[ids[0]][0]["value"] == ["naïve \0 text"]
            assert models.tensors(copy, models.every(copy)[0])["weights"].tolist() == [0, 1, 2]
            assert keys.authenticate(copy, token).name == "mine"
            assert any(job["result"]["file"] in key for key, _ in copy.objects.scan("files/"))
            add_vectors(copy, add_pictures(copy, [9], "later"), "vgg16")

    return check


def test_a_store_goes_to_a_cluster_and_back(filled, cli, cluster_env, monkeypatch, tmp_path):
    for name, value in cluster_env.items():
        monkeypatch.setenv(name, value)
    assert cli("store", "copy", "--json").json["missing"] == []
    assert "not merged" in cli("store", "copy").err
    with closing(open_store(Settings())) as cluster:
        assert "bucket" in str(cluster.objects)
    filled(Settings())

    monkeypatch.setenv("WORDSIGHT_HOME", str(tmp_path / "back"))
    assert cli("store", "copy").code == 0
    for name in cluster_env:
        monkeypatch.delenv(name)
    filled(Settings())


def test_a_backup_is_private_and_is_never_overwritten(both_modes, filled, cli, tmp_path):
    (backup := tmp_path / "backup").mkdir(mode=0o755)
    assert cli("store", "backup", backup).code == 0
    assert [name for name in ("wordsight.db", "objects") if stat.S_IMODE((backup / name).stat().st_mode) & 0o77] == []
    assert "already holds a store" in cli("store", "backup", backup).err
    filled(Settings(home=backup, database_url=None, s3_endpoint=None, cache_url=None))


def test_a_stopped_copy_cannot_be_used_and_goes_on_where_it_was(filled, cli, monkeypatch, tmp_path):
    def stop(*_):
        raise OSError("stopped")

    with monkeypatch.context() as patch:
        patch.setattr(copying, "_copy_rows", stop)
        assert cli("store", "backup", tmp_path / "backup").code == 1
        patch.setenv("WORDSIGHT_HOME", str(tmp_path / "backup"))
        assert "did not finish" in cli("images", "list").err
    written = {path: path.stat().st_ino for path in (tmp_path / "backup/objects").rglob("*-*") if path.is_file()}

    assert cli("store", "backup", tmp_path / "backup").code == 0
    assert len(written) > 5 and written == {path: path.stat().st_ino for path in written}
    filled(Settings(home=tmp_path / "backup"))


def test_a_deletion_during_a_backup_leaves_it_whole(store, cli, monkeypatch, tmp_path):
    ids = add_pictures(store, [1, 2])
    copy_objects = copying._copy_objects

    def delete_first(*arguments):
        if images.existing(store, ids[:1]):
            deletion.delete_image(store, ids[0])
        return copy_objects(*arguments)

    monkeypatch.setattr(copying, "_copy_objects", delete_first)
    assert cli("store", "backup", tmp_path / "backup").code == 0
    with closing(open_store(Settings(home=tmp_path / "backup"))) as copy:
        assert (images.existing(copy, ids), images.read(copy, ids[1:])) == ({ids[1]}, [jpeg(2)])


def test_objects_that_the_source_has_lost_are_named(filled, settings, cli, tmp_path):
    shutil.rmtree(settings.home / "objects/shards")
    ran = cli("store", "backup", tmp_path / "backup")
    assert (ran.code, "such as shards/" in ran.err) == (1, True)


def test_there_is_no_backup_of_a_store_that_is_not_there(cli, tmp_path):
    assert "no store" in cli("store", "backup", tmp_path / "backup").err


def test_a_servers_address_does_not_lead_to_a_backup_of_the_local_store(store, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("WORDSIGHT_URL", "http://127.0.0.1:1")
    ran = cli("store", "backup", tmp_path / "backup")
    assert (ran.code, "WORDSIGHT_URL is set" in ran.err, (tmp_path / "backup").exists()) == (2, True, False)
