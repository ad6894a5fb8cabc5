"""A database and its objects know each other, and a store's files are its user's alone."""

import os
import shutil
import stat
import subprocess
from contextlib import closing

import pytest

from tests.support.pictures import add_pictures, add_vectors, jpeg, write_folder
from wordsight.settings import Settings
from wordsight.store import identity, images, tables
from wordsight.store.store import Store, open_store


def keys_of(objects):
    return {key for key, _ in objects.scan("")}


def forget_the_id(store):
    """As a store of 0.1.0 is after its migration."""
    store.objects.delete([identity.MARKER])
    with store.db.write() as connection:
        connection.execute(tables.state.delete().filter_by(name="store id"))


@pytest.fixture
def s3_variables(cluster_env):
    return {name: value for name, value in cluster_env.items() if "_S3_" in name}


@pytest.mark.parametrize("both_modes", ["cluster"], indirect=True)
@pytest.mark.parametrize("has_id", [True, False])
def test_forgetting_the_database_url_starts_no_store_and_deletes_nothing(both_modes, has_id, store, cli, monkeypatch):
    add_vectors(store, add_pictures(store, [1, 2]))
    if not has_id:
        forget_the_id(store)
    before = keys_of(store.objects)
    monkeypatch.delenv("WORDSIGHT_DATABASE_URL")

    ran = cli("compact")
    assert (ran.code, "WORDSIGHT_DATABASE_URL is not set" in ran.err) == (2, True)
    assert keys_of(store.objects) == before
    assert not (store.settings.home / "wordsight.db").exists()


@pytest.mark.parametrize("both_modes", ["cluster"], indirect=True)
@pytest.mark.parametrize("has_id", [True, False])
def test_a_new_database_does_not_take_over_another_stores_bucket(both_modes, has_id, store, servers, cli, monkeypatch):
    ids = add_pictures(store, [1])
    if not has_id:
        forget_the_id(store)
    with servers.fresh() as other:
        monkeypatch.setenv("WORDSIGHT_DATABASE_URL", other["WORDSIGHT_DATABASE_URL"])
        assert "belong to another database" in cli("migrate").err
        assert "belong to another database" in cli("compact").err
    with closing(open_store(store.settings)) as again:
        assert images.read(again, ids) == [jpeg(1)]


def test_a_database_that_was_moved_away_is_missed(cli, settings, tmp_path):
    cli("ingest", write_folder(tmp_path / "photos", [1]), "--features", "none")
    (settings.home / "wordsight.db").rename(tmp_path / "away.db")
    for command in ("compact", "doctor"):
        ran = cli(command)
        assert ran.code != 0 and "missing" in ran.out + ran.err

    (tmp_path / "away.db").rename(settings.home / "wordsight.db")
    assert (len(cli("images", "list", "--json").lines), cli("doctor").code) == (1, 0)


@pytest.mark.parametrize("lost", ["objects", "objects/shards"])
def test_missing_objects_fail_doctor_and_every_export(lost, store, cli, tmp_path):
    add_vectors(store, add_pictures(store, [1, 2]))
    shutil.rmtree(store.settings.home / lost)

    doctor = cli("doctor", "--json")
    assert (doctor.code, "missing from the folder" in doctor.out) == (1, True)
    for _ in range(2):  # The first try marks the vectors as damaged.
        ran = cli("export", tmp_path / "out.parquet", "--features", "resnet50")
        assert ran.code != 0 and "missing from the folder" in ran.err
    assert not (tmp_path / "out.parquet").exists()


def test_force_goes_on_without_the_lost_objects(store, cli):
    add_pictures(store, [1])
    shutil.rmtree(store.settings.home / "objects")
    assert cli("images", "list").code == 2
    assert (cli("migrate", "--force").code, cli("images", "list").code) == (0, 0)


def test_a_backup_from_before_there_were_ids_takes_its_objects_id(both_modes, store):
    ids = add_pictures(store, [1])
    with store.db.write() as connection:
        connection.execute(tables.state.delete().filter_by(name="store id"))
    with closing(open_store(store.settings)) as restored:
        assert (restored.id, images.read(restored, ids)) == (identity.marked_id(store.objects), [jpeg(1)])


@pytest.mark.parametrize("prefix", ["WORDSIGHT_S3_", "WORDSIGHT_SOURCE_S3_"])
@pytest.mark.parametrize("is_new", [True, False])
def test_reading_a_bucket_moves_no_embedded_store(
    prefix, is_new, cluster_env, s3_variables, cli, monkeypatch, tmp_path
):
    with closing(Store(Settings(**{name[10:].lower(): value for name, value in s3_variables.items()}))) as outside:
        (theirs := outside.own_bucket()).prepare()
    theirs.put("photos/a.jpg", jpeg(7))
    if not is_new:
        cli("ingest", write_folder(tmp_path / "photos", [1]), "--features", "none")

    with monkeypatch.context() as patch:
        for name, value in s3_variables.items():
            patch.setenv(name.replace("WORDSIGHT_S3_", prefix), value)
        assert cli("ingest", f"s3://{theirs.bucket}/photos", "--features", "none").code == 0
        assert cli("doctor").code == 0

    assert keys_of(theirs) == {"photos/a.jpg"}
    with closing(open_store(Settings())) as store:
        ids = [row["id"] for row in cli("images", "list", "--json").lines]
        assert set(images.read(store, ids)) == {jpeg(7), *[jpeg(1)] * (not is_new)}


def test_an_embedded_store_whose_objects_are_in_a_bucket_still_opens(store, s3_variables, monkeypatch):
    ids = add_pictures(store, [1])
    forget_the_id(store)
    for name, value in s3_variables.items():
        monkeypatch.setenv(name, value)
    with closing(Store(Settings())) as moved:
        (bucket := moved.own_bucket()).prepare()
    for key in keys_of(store.objects):
        bucket.put(key, store.objects.get(key))
    shutil.rmtree(store.settings.home / "objects")

    for _ in range(2):
        with closing(open_store(Settings())) as again:
            assert images.read(again, ids) == [jpeg(1)]


@pytest.mark.parametrize("was_open", [False, True])
def test_no_other_user_can_read_a_store_in_a_folder_that_existed(was_open, settings):
    settings.home.mkdir(mode=0o755)
    umask = os.umask(0o022)
    try:
        if was_open:
            open_store(settings).close()
            (settings.home / "wordsight.db").chmod(0o644)
            (settings.home / "objects").chmod(0o755)
        with closing(open_store(settings)) as store:
            add_pictures(store, [1])
            ours = [*settings.home.glob("wordsight.db*"), settings.home / "objects"]
            assert len(ours) == 4
            assert [path.name for path in ours if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    finally:
        os.umask(umask)


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("only root may mount a small disk")
    monkeypatch.setenv("WORDSIGHT_HOME", str(disk / "home"))
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_deleting_frees_a_full_disk(cli, small_disk, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for seed in range(20):
        (folder / f"{seed}.jpg").write_bytes(jpeg(seed) + bytes(100_000))
    assert cli("ingest", folder, "--features", "none").code == 0
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(bytes(16 << 20))

    refused = cli("ingest", write_folder(tmp_path / "more", range(30, 33)), "--features", "none")
    assert refused.code != 0 and "No space" in refused.err
    assert cli("collections", "delete", "default", "--yes").code == 0
    assert shutil.disk_usage(small_disk).free > 2_000_000
