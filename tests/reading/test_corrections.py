"""The methods behind stored text: placing corrections, and the terms that words are found by."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordsight.reading.methods.corrections import corrected, differences, in_force
from wordsight.reading.methods.search_terms import index_terms, query_terms


def word(text, x, width=40, y=0, **fields):
    return {"text": text, "box": [x, y, width, 20], "page": 0, "line": y // 30, "recognised": text, **fields}


def texts(words):
    return [entry["text"] for entry in words]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ([word("Fresh", 0), word("Cofee", 50)], ["Fresh", "Coffee"]),
        ([word("Fresh", 2), word("Cotfee", 45, 50, y=2)], ["Fresh", "Coffee"]),
        ([word("Fresh", 0), word("Cof", 50, 22), word("fee", 74, 16)], ["Fresh", "Coffee"]),
        ([word("Fresh", 0), word("here", 100), word("Open", 0, y=30)], ["Fresh", "Coffee", "here", "Open"]),
        ([word("Cofee", 50, page=1)], ["Coffee", "Cofee"]),
        ([word("Cofee", 50), word("slanted", 55, y=7)], ["Coffee", "slanted"]),
        ([], ["Coffee"]),
    ],
)
def test_a_correction_finds_its_place_among_any_models_words(model, expected):
    assert texts(corrected(model, [word("Coffee", 50)])) == expected


def test_a_later_correction_replaces_an_earlier_one_and_time_can_be_turned_back():
    history = [word("a", 0, at=1), word("b", 50, at=1), word("c", 1, at=2), word(None, 50, at=3)]
    assert [texts(in_force(history, until)) for until in (0, 1, 2, None)] == [[], ["a", "b"], ["b", "c"], ["c"]]


@given(st.lists(st.sampled_from(["read", "typed", "next page"]), max_size=8))
def test_words_without_a_box_stay_apart_and_in_order(kinds):
    model, edited, page = [], [], 0
    for at, kind in enumerate(kinds):
        page += kind == "next page"
        if kind == "read":
            model.append(word(f"w{at}", 500 - 50 * at, page=page))
        edited.append(model[-1] if kind == "read" else {"text": f"t{at}", "box": [0, 0, 0, 0], "page": page})
    assert texts(corrected(model, differences(model, edited))) == texts(edited)


@given(st.lists(st.sampled_from(["keep", "retype", "drop", "empty", "split", "repeat", "add"]), max_size=6))
def test_the_differences_give_back_the_edited_words(edits):
    model, edited = [word(f"w{at}", 100 * at) for at in range(len(edits))], []
    for edit, old in zip(edits, model, strict=True):
        x = old["box"][0]
        edited += {
            "keep": [old],
            "retype": [old | {"text": "new"}],
            "drop": [],
            "empty": [old | {"text": ""}],
            "split": [word("a", x, 10), word("b", x + 12, 28)],
            "repeat": [old, old | {"text": "more"}],
            "add": [old, word("added", x + 50)],
        }[edit]
    found = differences(model, edited)
    assert sorted(" ".join(texts(corrected(model, found))).split()) == sorted(" ".join(texts(edited)).split())
    assert bool(found) == (set(edits) - {"keep"} != set())


@pytest.mark.parametrize(
    ("shown", "queries"),
    [
        ("CAFÉ!", ["cafe", "Café", "cafe\u0301"]),
        ("Straße", ["STRASSE"]),
        ("Łódź", ["lodz"]),
        ("İSTANBUL", ["istanbul"]),
        ("МОСКВА", ["москва"]),
        ("Joe’s", ["joe's", "joes", "joe"]),
        ("XK-42B", ["xk42b", "XK-42B", "42b"]),
        ("4,99€", ["4.99", "€4,99"]),
        ("$1,250.00", ["1250", "1,250", "1250.00", "1.250,00"]),
        ("Room204", ["room 204"]),
        ("ＯＰＥＮ", ["open"]),
        ("東京駅前Hotel", ["東京", "駅", "東京駅", "hotel"]),
    ],
)
def test_a_word_is_found_however_it_is_typed(shown, queries):
    assert all(query_terms(query) and set(query_terms(query)) <= index_terms(shown) for query in queries)


@pytest.mark.parametrize(
    ("shown", "query"),
    [("cafeteria", "cafe"), ("4.99", "499"), ("東京", "京東"), ("101", "10"), ("1,250.50", "1250"), ("0.250", "0250")],
)
def test_another_word_is_not(shown, query):
    assert not set(query_terms(query)) <= index_terms(shown)
