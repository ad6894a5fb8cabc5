"""hOCR as Tesseract 4 and 5 write it, and the COCO-Text results format."""

import json
import math

import pytest

from tests.support.readings import texts
from wordsight.errors import BadInput
from wordsight.rerank.formats.cocotext_results import Result, read_results, write_results
from wordsight.rerank.formats.hocr import read_hocr


def choices(*alternatives):
    spans = (
        f"\n<span class='ocrx_cinfo' id='choice_1' title='x_confs {conf}'>{text}</span>" for text, conf in alternatives
    )
    return f"\n<span class='ocrx_cinfo' id='lstm_choices_1'>{''.join(spans)}</span>"


def page(tmp_path, *words):
    spans = (
        f"<span class='ocrx_word' id='w{at}' title='bbox 10 20 50 45; x_wconf 9'>{word}\n</span>"
        for at, word in enumerate(words)
    )
    (path := tmp_path / "page.hocr").write_text(f"<html><div class='ocr_page'>\n{''.join(spans)}</div></html>")
    return path


def test_alternatives_become_characters_and_confidences_are_costs(tmp_path):
    word = "R&amp;" + choices((" ", 96)) + choices(("R", 95), ("K", 85)) + choices(("&amp;", 100), (" ", 0))
    ((line, item),) = read_hocr(page(tmp_path, word))
    assert (line, item.id, item.box) == (2, "w0", (10, 20, 40, 25))
    assert [[(own.text, math.log(own.score)) for own in step] for step in item.characters] == [
        [("R", pytest.approx(-1)), ("K", pytest.approx(-3))],
        [("&", 0), ("", pytest.approx(-20))],
    ]


def test_version_4_writes_percentages(tmp_path):
    word = "a" + choices(("a", 69), ("o", 20), ("e", 0)).replace("ocrx_cinfo' id='choice", "ocr_glyph' id='choice")
    ((_, item),) = read_hocr(page(tmp_path, word))
    assert [choice.score for choice in item.characters[0]] == pytest.approx([0.69, 0.2, 0.001])


def test_results_keep_boxes_and_lines_and_say_when_there_was_no_choice(tmp_path, cli):
    word = "<span class='ocrx_word' title='bbox 1 2 4 6'>a</span>"
    lines = f"<span class='ocr_header'>{word}{word}</span><span class='ocr_line'>{word}</span>"
    (path := tmp_path / "page.hocr").write_text(f"<div class='ocr_page'>{lines}</div>")
    results = cli("rerank", path, "--json").lines
    assert [(result["box"], result["line"]) for result in results] == [([1, 2, 3, 4], line) for line in (0, 0, 1)]
    assert "nothing to choose" in results[0]["note"] and "nothing to choose" in cli("rerank", path).out


def test_character_boxes_and_plain_words_are_read(tmp_path, cli):
    letters = zip("housc", [(), (), (), (), [("e", 88)]], strict=True)
    boxed = "".join(
        f"<span class='ocrx_cinfo' title='x_bboxes 1 1 2 2'>{a}</span>{choices((a, 90), *more)}" for a, more in letters
    )
    ran = cli("rerank", page(tmp_path, boxed, "<strong>Exit</strong>"), "--json")
    assert [texts(result) for result in ran.lines] == [["house", "housc"], ["Exit"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [("<html></html>", "is this hOCR"), ("<div class='ocr_page'>\n<span class='ocrx_word'>a", "line 2: the file ends")],
)
def test_what_is_not_whole_hocr_is_refused(tmp_path, content, message):
    (path := tmp_path / "page.hocr").write_text(content)
    with pytest.raises(BadInput, match=message):
        list(read_hocr(path))


def test_results_are_grouped_by_box_and_matched_to_annotations_once(tmp_path):
    word = {"id": 1, "image_id": 7, "bbox": [0, 0, 10, 10], "utf8_string": "Stock", "legibility": "legible"}
    coco = {"imgs": {"7": {"id": 7, "file_name": "7.jpg"}}, "anns": {"1": word}}
    (annotations := tmp_path / "coco.json").write_text(json.dumps(coco))
    rows = [((1, 0, 10, 10), "stook"), ((50, 0, 9, 9), "far"), ((1, 0, 10, 10), "stock"), ((0, 0, 10, 10), "late")]
    write_results(
        path := tmp_path / "results.json", (Result(image_id=7, bbox=box, utf8_string=text) for box, text in rows)
    )
    found = [([own.text for own in item.candidates], item.truth) for item in read_results(path, annotations)]
    assert found == [(["stook", "stock"], "Stock"), (["far"], None), (["late"], None)]

    write_results(path, [Result(image_id=8, bbox=(0, 0, 1, 1))])
    with pytest.raises(BadInput, match="has no image 8"):
        list(read_results(path, annotations))
