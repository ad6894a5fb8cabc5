"""Re-ranking the results of the real RapidOCR and Tesseract."""

import shutil
import subprocess

import pytest

from tests.support.readings import png, sign
from wordsight.errors import BadInput
from wordsight.reading.alternatives import _alternatives
from wordsight.reading.methods.lines import split_words
from wordsight.rerank.methods.beam import Lattice
from wordsight.rerank.methods.readings import Lexicon

LINES = ["Fresh bread 101", "Open daily"]


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    sign("\n".join(LINES), (500, 240)).save(path := tmp_path_factory.mktemp("engines") / "sign.png")
    return path


def test_rapidocrs_result_keeps_its_lines_and_corners(client, photo):
    from rapidocr import RapidOCR

    result = RapidOCR()(photo)
    lines = client.rerank_ocr(result)
    assert [(line["text"], line["line"]) for line in lines] == [(LINES[0], 0), (LINES[1], 1)]
    assert [line["box"] for line in lines] == result.boxes.tolist()
    assert list(client.images()) == []


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
@pytest.mark.parametrize("output", [["-c", "lstm_choice_mode=2", "hocr"], ["hocr"], ["tsv"]])
def test_tesseracts_words_keep_their_lines_and_boxes(client, photo, output):
    result = subprocess.run(["tesseract", photo, "-", *output], capture_output=True, check=True).stdout
    words = client.rerank_ocr(result, photo)
    assert [(word["line"], word["text"]) for word in words] == [(n, w) for n in (0, 1) for w in LINES[n].split()]
    assert words[0]["box"][0] + words[0]["box"][2] < words[1]["box"][0]


def test_a_misreading_is_corrected_and_a_text_in_another_script_is_left_alone(client):
    photo, box = png(sign("COFFEE", (220, 60))), [25, 12, 170, 36]
    fixed, kept = client.rerank_ocr([(box, "C0FFEE", 0.9), (box, "СОҒҒЕЕ", 0.9)], photo, model="language")
    assert (fixed["text"], fixed["recognised"], fixed["box"]) == ("COFFEE", "C0FFEE", box)
    assert kept["text"] == "СОҒҒЕЕ" and "nothing to choose" in kept["note"]


def test_the_engines_word_is_as_likely_as_any():
    spans = split_words(Lattice([[("a", 1.0)], [(" ", 1.0)], [("7", 0.9), ("1", 0.1)]], ctc=True), 3)
    unmatched, matched = _alternatives(["?", "1"], spans, Lexicon())
    assert unmatched.texts == ["?"] and matched.texts == ["1", "7"] and matched.log_scores[0] == matched.log_scores[1]


@pytest.mark.parametrize(
    ("result", "message"),
    [("plain text", "Give RapidOCR's"), ([([900, 0, 5, 5], "a")], "outside the photo"), ([([1], "a")], r"result\[0\]")],
)
def test_what_is_no_result_is_refused(client, photo, result, message):
    with pytest.raises(BadInput, match=message):
        client.rerank_ocr(result, photo)
