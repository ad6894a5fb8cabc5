"""Keeping a collection in step with its files, and never mixing one file up with another."""

import os
import shutil
import tarfile
import unicodedata
import zipfile

import pytest

from tests.support.ingests import counts, sha
from tests.support.web import Reply, picture
from wordsight.images.ingesting import loading
from wordsight.store import annotations
from wordsight_cli.local import LocalClient


@pytest.fixture
def rows(client):
    return lambda: sorted((row["name"], row["id"]) for row in client.images())


@pytest.fixture
def fill(write, tmp_path):
    def fill(folder, seeds):
        for seed in seeds:
            write(f"{folder}/{seed}.jpg", picture(seed))
        return tmp_path / folder

    return fill


def named(**seeds):
    return sorted((f"{name.removeprefix('_')}.jpg", sha(picture(seed))) for name, seed in seeds.items())


@pytest.fixture(params=["here", "uploaded"])
def either_way(request, monkeypatch):
    """A command that talks to a server or a cluster uploads its files."""
    monkeypatch.setattr(LocalClient, "reads_paths", property(lambda _: request.param == "here", lambda *_: None))


def test_an_edit_a_rename_and_a_deletion(both_modes, either_way, cli, ingest, rows, fill, write):
    ingest(folder := fill("photos", range(1, 5)))
    ingest(fill("others", [7]))
    write("photos/1.jpg", picture(9))
    (folder / "2.jpg").rename(folder / "two.jpg")
    (folder / "3.jpg").unlink()
    before = rows()
    ran = cli("ingest", folder, "--sync", "--dry-run")
    assert ran.out.splitlines() == [
        "Would remove 2.jpg",
        "Would remove 3.jpg",
        "1 new, 1 changed, 1 unchanged, 0 failing, 2 to remove. Nothing was changed.",
    ]
    assert rows() == before
    assert counts(ingest(folder).json) == (2, 1, 0)
    assert rows() == named(_1=9, _2=2, _3=3, _4=4, _7=7, two=2)
    assert ingest(folder, "--sync").json["result"]["removed"] == 2
    assert rows() == named(_1=9, _4=4, _7=7, two=2)


@pytest.mark.parametrize("either_way", ["uploaded"], indirect=True)
@pytest.mark.parametrize("form", ["folder", "table"])
def test_only_changed_files_are_uploaded(both_modes, either_way, ingest, rows, fill, write, monkeypatch, form):
    source = fill("photos", [1, 2, 3])
    if form == "table":
        source = write("photos/list.csv", "id,path,n\nA,1.jpg,1\nB,2.jpg,1\nC,3.jpg,1\n")
    ingest(source)
    sent, add = [], tarfile.TarFile.add
    monkeypatch.setattr(tarfile.TarFile, "add", lambda tar, path, name: sent.append(name) or add(tar, path, name))
    write("photos/1.jpg", picture(9))
    assert [counts(ingest(source, "--sync").json) for _ in range(2)] == [(1, 2, 0), (0, 3, 0)]
    assert rows() == named(_1=9, _2=2, _3=3)
    write("photos/list.csv", "id,path,n\nA,2.jpg,1\nB,2.jpg,2\nC,3.jpg,1\n")
    assert counts(ingest(source, features="small").json) == (3, 0, 0)
    assert sent == ["1.jpg"]


def test_an_unchanged_file_is_not_read_and_a_disguised_change_is(ingest, rows, fill, write, monkeypatch):
    same_size = [picture(seed).ljust(50_000, b"\0") for seed in (1, 2)]
    path = write("photos/x.jpg", same_size[0])
    ingest(folder := fill("photos", [3, 4]))
    read, read_file = [], loading.read_file
    monkeypatch.setattr(loading, "read_file", lambda run, address: read.append(address) or read_file(run, address))
    before = path.stat()
    os.utime(write("photos/x.jpg", same_size[1]), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(ingest(folder, "--sync").json) == (1, 2, 0)
    assert counts(ingest(folder, features="small").json) == (3, 0, 0)
    assert read == [str(path)] and rows()[-1] == ("x.jpg", sha(same_size[1]))


@pytest.mark.parametrize("form", ["folder", "tar"])
def test_two_sources_with_the_same_names_keep_both_and_a_moved_one_adds_nothing(either_way, ingest, rows, write, form):
    def source(name, seed):
        folder = write(f"{name}/images/0.jpg", picture(seed)).parent
        return folder if form == "folder" else shutil.make_archive(folder, "tar", folder)

    for name, seed in [("a", 1), ("b", 2), ("moved", 2), ("moved", 3)]:
        ingest(source(name, seed), "--sync")
    assert rows() == sorted(named(_0=1) + named(_0=3))


@pytest.mark.parametrize("lost", ["all", "most", "a mount point", "a link"])
def test_sync_refuses_what_looks_like_a_missing_disk(ingest, rows, fill, lost, monkeypatch):
    monkeypatch.setattr("wordsight.images.ingesting.syncing.MANY", 2)
    folder, disk = fill("photos", range(10, 10 + {"all": 0, "most": 1}.get(lost, 4))), fill("disk", range(3))
    folder.mkdir(exist_ok=True)
    (folder / "disk").symlink_to(disk) if lost == "a link" else shutil.copytree(disk, folder / "disk")
    ingest(folder)
    before = rows()
    shutil.rmtree((folder / "disk").resolve())
    if lost == "a mount point":
        (folder / "disk").mkdir()
    ran = ingest(folder, "--sync")
    assert ran.code == 2 and ("no image files" if lost == "all" else "add --force") in ran.err and rows() == before
    if lost != "all":
        assert ingest(folder, "--sync", "--force").json["result"]["removed"] == 3


def test_a_table_syncs_with_its_rows_and_its_files(either_way, ingest, client, fill, write, tmp_path):
    folder = fill("photos", range(1, 6))

    def sync(name, seeds):
        ran = ingest(
            write(f"tables/{name}", "id,path\n" + "".join(f"{n},../photos/{n}.jpg\n" for n in seeds)), "--sync"
        )
        return ran, sorted(int(row["external_id"]) for row in client.images())

    sync("other.csv", [5])
    assert sync("january.csv", [1, 2, 3, 4])[1] == [1, 2, 3, 4, 5]
    assert sync("february.csv", [1, 2, 3])[1] == [1, 2, 3, 5]
    (folder / "3.jpg").unlink()
    assert sync("february.csv", [1, 2, 3])[1] == [1, 2, 5]
    shutil.rmtree(folder)
    ran, left = sync("february.csv", [1, 2, 3])
    assert "Is a disk not mounted?" in ran.err and left == [1, 2, 5]


def test_a_listed_file_that_is_gone_is_either_removed_or_failed(either_way, cli, ingest, fill, write):
    folder = fill("photos", [1, 2, 3])
    ingest(write("photos/list.csv", "id,path\nA,1.jpg\nB,2.jpg\nC,3.jpg\n"))
    table = write("photos/list.csv", "id,path\nA,1.jpg\nB,2.jpg\nC,3.jpg\nD,4.jpg\n")
    (folder / "2.jpg").unlink()
    assert cli("ingest", table, "--sync", "--dry-run").out.splitlines() == [
        "Would remove 2.jpg (id B)",
        "Would fail 4.jpg: No such file or directory (line 5, id D)",
        "0 new, 0 changed, 2 unchanged, 1 failing, 1 to remove. Nothing was changed.",
    ]
    ran = ingest(table, "--sync")
    assert counts(ran.json) == (0, 2, 1) and "2.jpg" not in ran.err
    assert ran.json["result"]["removed"] == 1 and "2.jpg (line 3, id B)" in ran.json["result"]["notes"][1]


def test_a_folder_and_a_table_of_its_files_never_remove_each_others_rows(ingest, client, fill, write):
    folder = fill("photos", [1, 2, 3])
    table = write("photos/list.csv", "id,path\nA,1.jpg\nB,2.jpg\nC,2.jpg\n")
    for source in (folder, table, folder, table):
        assert ingest(source, "--sync").json["result"]["removed"] == 0
    assert sorted(row["external_id"] or row["name"] for row in client.images()) == ["3.jpg", "A", "B", "C"]


def test_a_dry_run_and_a_sync_recognise_files_that_only_moved_or_were_touched(ingest, rows, fill, tmp_path):
    def plan(folder):
        result = ingest(folder, "--sync", "--dry-run").json["result"]
        return [result[key] for key in ("new", "changed", "unchanged", "names", "notes")]

    ingest(folder := fill("before", [1, 2, 3]))
    os.utime(folder / "1.jpg", (0, 0))
    assert plan(folder) == [0, 0, 3, [], []]
    folder = folder.rename(tmp_path / "after")
    (folder / "3.jpg").unlink()
    assert plan(folder) == [0, 0, 2, ["3.jpg"], []]
    assert ingest(folder, "--sync").json["result"]["notes"] == [
        "Removed 1 rows whose files are no longer in the source."
    ]
    assert rows() == named(_1=1, _2=2)


def test_a_damaged_file_keeps_its_row(ingest, rows, fill, write):
    ingest(folder := fill("photos", [1, 2]))
    write("photos/1.jpg", picture(1)[:700])
    assert counts(ingest(folder, "--sync").json) == (0, 1, 1)
    assert rows() == named(_1=1, _2=2)


def coco(images, labelled):
    return {
        "images": [{"id": key, "file_name": name, **dict(more)} for key, name, *more in images],
        "categories": [{"id": 0, "name": "cat"}, {"id": 1, "name": "dog"}],
        "annotations": [{"image_id": key, "category_id": category} for key, category in labelled],
    }


@pytest.mark.parametrize("second", ["1.jpg", "copy.jpg"])
def test_a_picture_that_coco_lists_twice_keeps_both_labels(both_modes, ingest, store, fill, write, second):
    write("images/copy.jpg", picture(1))
    source = write("coco.json", coco([(1, "1.jpg"), (2, second)], [(1, 0), (2, 1)]))
    assert [counts(ingest(source, "--images", fill("images", [1])).json) for _ in range(2)] == [(2, 0, 0), (0, 2, 0)]
    ((labels,),) = annotations.of(store, [sha(picture(1))]).values()
    assert sorted(label["label"] for label in labels["value"]) == ["cat", "dog"]


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ([(1, "1.jpg"), (1, "2.jpg")], "has the id 1 too"),
        ([(1, "1.jpg", ("width", 5)), (2, "1.jpg", ("width", 9))], "has this name too"),
    ],
)
def test_labels_that_could_be_either_pictures_fail_by_name(ingest, rows, fill, write, listed, message):
    ran = ingest(
        write("coco.json", coco([*listed, (3, "3.jpg")], [(1, 0), (3, 1)])), "--images", fill("images", [1, 2, 3])
    )
    assert counts(ran.json) == (1, 0, 2) and message in ran.err and rows() == named(_3=3)


def test_a_repeated_category_id_is_refused(ingest, fill, write):
    content = coco([(1, "1.jpg")], [(1, 0)]) | {"categories": [{"id": 0, "name": "cat"}, {"id": 0, "name": "dog"}]}
    assert "both have the id 0" in ingest(write("coco.json", content), "--images", fill("images", [1])).err


@pytest.mark.parametrize("separator", ["/", "\\"])
def test_a_picture_is_never_taken_from_another_folder(either_way, ingest, client, fill, write, separator):
    listed = [(1, f"north{separator}1.jpg"), (2, f"south{separator}1.jpg")]
    assert counts(ingest(write("coco.json", coco(listed, [])), "--images", fill("north", [1])).json) == (1, 0, 1)
    assert [row["external_id"] for row in client.images()] == ["1"]


def test_the_folder_that_all_names_begin_with_may_be_any(ingest, fill, write):
    source = write("coco.json", coco([(1, "/home/ana/data/1.jpg"), (2, "/home/ana/data/2.jpg")], []))
    assert counts(ingest(source, "--images", fill("flat", [1, 2])).json) == (2, 0, 0)


@pytest.mark.parametrize("form", ["zip", "tar", "folder"])
def test_a_macs_names_come_out_right(ingest, client, write, tmp_path, form, monkeypatch):
    names = ["café.jpg", "写真.jpg"]
    files = [write(f"mac/{unicodedata.normalize('NFD', name)}", picture(seed)) for seed, name in enumerate(names)]
    source = tmp_path / "mac" if form == "folder" else tmp_path / f"mac.{form}"
    # A Mac writes UTF-8 without setting the flag for it.
    monkeypatch.setattr(zipfile.ZipInfo, "_encodeFilenameFlags", lambda info: (info.filename.encode(), info.flag_bits))
    if form != "folder":
        with (zipfile.ZipFile if form == "zip" else tarfile.open)(source, "w") as archive:
            for file in files:
                (archive.write if form == "zip" else archive.add)(file, file.name)
    ingest(source)
    assert sorted(row["name"] for row in client.images()) == names
    listed = write("coco.json", coco(enumerate(names), []))
    assert counts(ingest(listed, "--images", source, "--collection", "coco").json) == (2, 0, 0)


def test_dead_links_that_lead_to_one_picture_fail(both_modes, cli, ingest, rows, web, write):
    def moved(path, target):
        return web.script(path, Reply(status=302, headers={"Location": target}))

    blank, real = web.add("/static/a1.jpg", picture(0)), web.add("/cdn/real.jpg", picture(1))
    good = [moved("/short", real), moved("/alias", real), *(web.add(f"/{n}.jpg", picture(2)) for n in range(70))]
    dead = [moved(f"/dead{n}.jpg", blank) for n in range(3)]
    named_so = moved("/gone.jpg", web.add("/photo_unavailable.png", picture(3)))
    ran = ingest(write("list.txt", "\n".join([dead[0], *good, *dead[1:], named_so])))
    assert counts(ran.json) == (72, 0, 4) and "4 failed: redirected to a placeholder picture" in ran.err
    assert [name for name, _ in rows()] == sorted(good)
    for n in (0, 1):
        web.add(f"/dead{n}.jpg", picture(5))
    assert counts(cli("jobs", "retry", ran.json["id"], "--json").json) == (74, 0, 2)
