"""`/v1/read` and `wordsight read`, with the real recogniser."""

import numpy as np
import pytest
from PIL import Image

from tests.reading.pictures import page_of
from tests.support.readings import png, sign
from wordsight.errors import BadInput
from wordsight.reading.detector import Detector
from wordsight.reading.drawing import draw_words
from wordsight.reading.methods.geometry import corners_of
from wordsight.reading.methods.lines import Line, split_words
from wordsight.reading.reader import read_words
from wordsight.reading.schemas import ReadOptions
from wordsight.reading.service import spec_of
from wordsight.rerank.methods.beam import Lattice


def test_a_sign_keeps_its_case_prices_codes_and_accents(client):
    words = client.read(png(sign("Café Zyxtel $4.99\niPhone XK-42B")))["words"]
    assert [(word["line"], word["text"]) for word in words] == [
        *((0, text) for text in ("Café", "Zyxtel", "$4.99")),
        *((1, text) for text in ("iPhone", "XK-42B")),
    ]
    assert all(word["text"] == word["recognised"] and 0.5 < word["score"] <= 1 for word in words)
    assert list(client.images()) == []


@pytest.mark.parametrize("turn", [0, 90, 180])
def test_boxes_lie_on_their_words_however_the_line_is_turned(client, turn):
    picture = sign("WAREHOUSE entrance").rotate(turn)
    words = client.read(png(picture))["words"]
    assert [word["text"] for word in words] == ["WAREHOUSE", "entrance"]
    first, second = (np.array(word["box"][:2]) + np.array(word["box"][2:]) / 2 for word in words)
    direction = {0: (1, 0), 90: (0, -1), 180: (-1, 0)}[turn]
    assert (second - first) / 250 == pytest.approx(direction, abs=0.2)


def test_a_line_that_reads_well_is_not_tried_upside_down(client, monkeypatch):
    monkeypatch.setattr(Detector, "upside_down", lambda *_: pytest.fail("No other turn could win."))
    assert [word["text"] for word in client.read(png(sign("WAREHOUSE")))["words"]] == ["WAREHOUSE"]


def test_a_doubtful_word_is_not_cut_at_its_underscore(client):
    words = client.read(png(page_of(["WiFi: Tr0ub4dor_3"] * 7, (470, 396), step=48)), model="language")["words"]
    assert [word["text"][-2:] for word in words] == ["i:", "_3"] * 7


@pytest.mark.parametrize("size", [(1, 1), (3, 4000), (4000, 3)])
def test_a_photo_without_text_has_no_words(client, size):
    assert client.read(png(Image.new("RGB", size, "grey")))["words"] == []


def test_doubtful_words_are_changed_and_a_lexicon_is_heeded(store):
    lattice = Lattice([*([(letter, 1.0)] for letter in "HOUS"), [("F", 0.6), ("E", 0.4)]], ctc=True)
    line = Line(corners_of((0, 0, 50, 10)), split_words(lattice, 5), region=0, region_score=0.9, zoom=1)

    def read(**options):
        spec = spec_of(store, ReadOptions(model="language", explain=True, min_score=0, **options))
        return read_words(store, spec, [line], (200, 100), None)["words"]

    (word,) = read()
    assert (word["recognised"], word["text"], word["box"]) == ("HOUSF", "HOUSE", [0, 0, 50, 10])
    assert word["candidates"][0]["signals"]["language"] > 0
    assert read(lexicon=["Housf"])[0]["text"] == "HOUSF"
    assert draw_words(Image.new("RGB", (200, 100)), [word]).getpixel((25, 0)) == (255, 109, 0)


def test_the_command_draws_and_a_bad_photo_fails_alone(cli, tmp_path):
    sign("Open daily", (500, 50)).save(good := tmp_path / "good.png")
    (bad := tmp_path / "bad.png").write_text("not a picture")
    ran = cli("read", bad, good, "--json", "--draw", tmp_path / "drawn")
    assert ran.code == 1 and "bad.png: not an image" in ran.err
    assert [[word["text"] for word in result["words"]] for result in ran.lines] == [[], ["Open", "daily"]]
    with Image.open(tmp_path / "drawn" / "good.words.jpg") as drawn:
        assert drawn.size == (500, 50)
    assert cli("read", good).out == "Open daily\n"
    assert cli("read", bad).code == 2
    assert cli("read", good, "--draw", good).code == 2


def test_a_bad_option_is_named(client):
    with pytest.raises(BadInput, match="lang"):
        client.read(png(sign("a")), lang="not a language")
