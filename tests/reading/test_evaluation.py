"""`evaluate read`, with each kind of truth."""

import json
import shutil

import pytest

from tests.reading.pictures import page_of
from wordsight.errors import BadInput
from wordsight.reading.truth import read_truth

ICDAR = "30,30,130,30,130,70,30,70,Fresh\r\n130,30,230,30,230,70,130,70,bread,\r\n30,90,130,90,130,130,30,130,###\r\n"
MISSED = "30,600,130,600,130,640,30,640,Unseen\r\n"


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    page_of(["Fresh bread", "Open", "Closed"]).save(folder / "shop.png")
    return folder


def counts(job):
    return [(own["model"], own["words"], own["right"], own["wrong"]) for own in job["result"]["results"]]


def test_icdar_files_are_scored_beside_the_recogniser_through_a_server(cli, server, monkeypatch, photos, tmp_path):
    monkeypatch.setenv("WORDSIGHT_URL", server.url)
    monkeypatch.setenv("WORDSIGHT_API_KEY", server.key)
    (truth := tmp_path / "truth").mkdir()
    (truth / "gt_shop.txt").write_text(ICDAR + MISSED, encoding="utf-8-sig")
    page_of([], (8, 8)).save(photos / "other.png")
    job = cli("evaluate", "read", photos, "--truth", truth, "--json").json
    assert counts(job) == [("recogniser", 3, 2, 1), ("default", 3, 2, 1)]
    assert job["result"]["results"][1]["f"] == 66.6667
    assert job["result"]["notes"] == ["1 photos have no truth, and are not counted."]


def test_reads_own_output_is_truth_once_corrected(cli, photos, tmp_path):
    (photos / "north").mkdir()
    page_of(["Butter"]).save(photos / "north" / "shop.png")
    north, shop = cli("read", photos, "--json").lines
    shop["words"][1]["text"] = "broad"
    shop["words"][2:] = [{"text": "Closed"}]
    (truth := tmp_path / "truth.jsonl").write_text(f"{json.dumps(north)}\n{json.dumps(shop)}\n")
    moved = shutil.move(photos, tmp_path / "moved")
    assert counts(cli("evaluate", "read", moved, "--truth", truth, "--json").json)[1] == ("default", 4, 3, 2)


def test_each_kind_of_truth_gives_the_same_words(tmp_path):
    (tmp_path / "gt_a.txt").write_text("10,20,10,50,90,20,90,50,R&D, 1\n\n0,0,5,0,5,5,0,5,###\n")
    (tmp_path / "gt_b.txt").write_text('10, 20, 90, 50, "R&D, 1"\n0 0 5 5 "###"\n')
    annotations = {
        "1": {"image_id": 7, "bbox": [10, 20, 80, 30], "utf8_string": "R&amp;D, 1", "legibility": "legible"},
        "2": {"image_id": 7, "bbox": [0, 0, 9, 9], "mask": [0, 0, 5, 0, 5, 5, 0, 5], "legibility": "illegible"},
    }
    (coco := tmp_path / "c.json").write_text(
        json.dumps({"imgs": {"7": {"id": 7, "file_name": "c.jpg"}}, "anns": annotations})
    )
    truth = read_truth(tmp_path) | read_truth(coco)
    assert list(truth) == ["a", "b", "c.jpg"]
    for words in truth.values():
        assert [(word.text, word.corners.max(axis=0).tolist()) for _, word in words] == [
            ("R&D, 1", [90, 50]),
            ("", [5, 5]),
        ]
    (tmp_path / "gt_b.txt").write_text("\n1,2,3,oops")
    with pytest.raises(BadInput, match=r"gt_b\.txt, line 2"):
        read_truth(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("gt_else.txt", ICDAR, "names none"),
        ("gt_shop.txt", "", "no true word"),
        ("gt_bad.txt", ICDAR, "bad.png: not an"),
    ],
)
def test_nothing_to_score_is_an_error(cli, photos, tmp_path, name, text, message):
    (photos / "bad.png").write_text("not a picture")
    (truth := tmp_path / name).write_text(text)
    ran = cli("evaluate", "read", photos, "--truth", truth)
    assert ran.code == 2 and message in ran.err
