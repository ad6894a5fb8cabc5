"""Cutting lines, voting, ordering and scoring, on made-up readings."""

import random
from dataclasses import replace

import numpy as np
import pytest

from wordsight.reading.methods.geometry import box_of, corners_of, stretch
from wordsight.reading.methods.lines import Line, Span, parts_of, pieces, split_words
from wordsight.reading.methods.metrics import Placed, calibration, count_true, judge, summary
from wordsight.reading.methods.order import reading_order
from wordsight.reading.reader import read_words
from wordsight.reading.recognisers.tesseract import _without_slivers
from wordsight.reading.schemas import ReadOptions
from wordsight.reading.service import spec_of
from wordsight.rerank.methods.beam import Lattice, best_path
from wordsight.rerank.provider import StoreContextProvider


def lattice_of(text, confidence=0.999, space=0.0):
    """A `|` is a frame in which a space has the probability `space`."""
    steps = []
    for character in text:
        steps += [[("", 1 - space), (" ", space)]] if character == "|" else [[(character, confidence)], [("", 1.0)]]
    return Lattice(steps, ctc=True)


def view(text, confidence=0.999, *, space=0.0, top=0, score=0.9):
    lattice = lattice_of(text, confidence, space)
    corners = corners_of((0, top, 18 * len(text), 30))
    return Line(corners, split_words(lattice, len(lattice.steps)), region=top, region_score=score, zoom=1)


@pytest.fixture
def read(store):
    def read(*lines, **options):
        return read_words(store, spec_of(store, ReadOptions(**options)), lines, (400, 400), None)

    return read


def texts(page):
    return [word["text"] for word in page["words"]]


def test_a_line_is_cut_at_spaces_and_its_words_are_placed():
    line = Lattice([[(choice, 1.0)] for choice in ["", "n", "n", "o", " ", "", " ", "g", "o", ""]], ctc=True)
    first, second = split_words(line, frames_over_text=10)
    assert (best_path(first.lattice), best_path(second.lattice)) == ("no", "go")
    assert box_of(stretch(corners_of((0, 10, 100, 20)), second.start, second.end), (90, 50)) == (70, 10, 20, 20)
    assert pieces("NO GO", "N0GO", Span(line, 0, 1, [1])) == [("NO", "N0", 0, 0.5), ("GO", "GO", 0.5, 1)]


@pytest.mark.parametrize(
    ("text", "space", "parts"),
    [("NEW|YORK", 0.1, ["NEW", "YORK"]), ("NEW|YORK", 1e-4, []), ("12|50", 0.3, []), ("a/|b", 0.3, [])],
)
def test_a_word_may_be_cut_only_where_a_space_had_a_chance(text, space, parts):
    (whole,) = view(text, space=space).spans
    assert [best_path(part.lattice) for part in parts_of(whole)] == parts


def test_joined_words_are_split_and_real_compounds_are_not(read):
    assert texts(read(view("BURGER|KITCHEN", space=0.2))) == ["BURGER", "KITCHEN"]
    assert texts(read(view("WARE|HOUSE", space=0.01))) == ["WAREHOUSE"]


def test_the_views_outvote_the_first_and_it_stays_as_a_second_reading(read):
    (word,) = read(view("BLACK", 0.9), view("BLOCK", 0.9), view("BLOCK", 0.9))["words"]
    assert word["text"] == "BLOCK" and [own["text"] for own in word["alternatives"]] == ["BLACK"]
    (agreed,) = read(*(view("BLOCK", 0.9) for _ in range(3)))["words"]
    assert agreed["score"] > word["score"] > word["alternatives"][0]["score"] and agreed["alternatives"] == []


@pytest.mark.parametrize(
    ("before", "first", "second", "after", "is_asked"),
    [("BL", "A", "O", "CK", True), ("BEAR", "D", "", "", False), ("", "B", "C", "AR", False)],
)
def test_the_scene_is_described_only_to_choose_between_two_words(
    store, monkeypatch, before, first, second, after, is_asked
):
    described = []
    monkeypatch.setattr(StoreContextProvider, "image_contexts", lambda _, images: described.extend(images) or {})
    steps = [*lattice_of(before).steps, [(first, 0.5), (second, 0.5)], *lattice_of(after).steps]
    spans = split_words(Lattice(steps, ctc=True), len(steps))
    lines = [replace(view(before + first + after), spans=spans) for _ in range(2)]
    (word,) = read_words(store, spec_of(store, ReadOptions()), lines, (400, 400), b"a photo")["words"]
    assert word["alternatives"][0]["score"] > max(word["score"] / 2, 0.2)
    assert bool(described) == is_asked


def test_junk_is_dropped_into_unread_unless_it_is_asked_for(read):
    lines = [view("EXIT"), *(view(junk, 0.4, top=100, score=0.6) for junk in ("xqzl", "vqzi", "xgzj"))]
    kept, everything = read(*lines), read(*lines, min_score=0)
    assert (texts(kept), kept["unread"]) == (["EXIT"], [(0, 100, 72, 30)])
    assert (len(everything["words"]), everything["unread"]) == (2, [])
    assert everything["words"][0] == kept["words"][0]


def test_a_line_of_which_only_the_punctuation_was_read_is_unread(read):
    assert read(view(", !"))["unread"] == []
    assert read(replace(view(", !"), corners=corners_of((0, 0, 380, 30))))["unread"] == [(0, 0, 380, 30)]


def test_a_sliver_of_a_box_does_not_double_its_word(read):
    def line(start, end):
        places = {"from": (0.05, 0.25), "9": (start, end), "to": (0.4, 0.5)}
        spans = [Span(lattice_of(text), *place, [0.999] * len(text)) for text, place in places.items()]
        return Line(corners_of((0, 0, 400, 30)), _without_slivers(spans), region=0, region_score=0.9, zoom=1)

    assert texts(read(line(0.29, 0.292), line(0.305, 0.35), min_score=0)) == ["from", "9", "to"]


@pytest.mark.parametrize("text", ["Zyxtel", "QX-5512", "$4.99", "7", "&", "本日は晴天です", "www.qzv.example/a_b"])
def test_a_sure_reading_is_kept_though_no_dictionary_has_it(read, text):
    assert texts(read(view(text))) == [text]


@pytest.mark.parametrize("degrees", range(0, 360, 37))
def test_reading_order_does_not_depend_on_the_turn_of_the_page_or_the_order_of_finding(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    places = [(x, y) for y in (0, 25, 50) for x in (0, 65, 400)]
    random.Random(degrees).shuffle(found := list(range(9)))
    shapes = [corners_of((*places[at], 60, 20)) @ np.array([[cos, sin], [-sin, cos]]) for at in found]
    lines = reading_order(shapes, ["word"] * 9, range(9))
    assert [[found[at] for at in line] for line in lines] == [[0, 1], [2], [3, 4], [5], [6, 7], [8]]


def test_arabic_runs_from_the_right_around_its_latin_words():
    from_left = ["ثلاثة", "New", "York", "اثنان", "واحد"]
    (line,) = reading_order([corners_of((60 * at, 0, 55, 20)) for at in range(5)], from_left, [0] * 5)
    assert [from_left[at] for at in line] == ["واحد", "اثنان", "New", "York", "ثلاثة"]


def test_scoring_follows_its_rules():
    def at(text, x):
        return Placed(text, corners_of((x, 0, 100, 20)))

    truth = [at("Café!", 0), at("", 200), at("to", 400), at("EXIT", 600)]
    read = [
        at("CAFE", 65),
        at("cafe", 0),
        at("junk", 255),
        at("too", 400),
        at("xy", 900),
        at("junk", 265),
        at("exit", 675),
    ]
    assert count_true(truth) == 2
    assert judge(read, truth) == [True, False, None, None, None, False, False]
    assert count_true([at("Вход", 0)]) == 0 and count_true([at("Вход", 0)], any_script=True) == 1
    judged = [(0.92, True), (0.88, False), (0.1, True)]
    scores = summary(judged, true_words=4, min_score=0.3)
    assert [scores[name] for name in ("recall", "precision", "f", "recall_keeping_all")] == [25, 50, 33.3333, 50]
    assert calibration(judged)[-1] == {"score": 0.9, "words": 2, "right": 50}


def test_true_words_may_have_any_number_of_corners():
    boxed, pointed = corners_of((0, 0, 100, 20)), np.float32([[0, 50], [90, 50], [100, 60], [90, 70], [0, 70]])
    assert judge([Placed("EXIT", boxed + np.float32([0, 50]))], [Placed("OPEN", boxed), Placed("EXIT", pointed)]) == [
        True
    ]
