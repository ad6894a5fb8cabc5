"""What must not move a score, and what must."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from wordsight.store import models

MODELS = pytest.mark.parametrize("model", ["default", "accurate"])
SUBJECTS = ("The driver", "My neighbour", "The company", "A student", "Our teacher")
ACTIONS = (
    ("has paid {} euros for the ticket", "ha pagado {} euros por el billete"),
    ("has walked {} km along the river", "ha caminado {} km junto al río"),
    ("has stored the samples at {} degrees", "ha guardado las muestras a {} grados"),
    ("has ordered {} chairs for the office", "ha pedido {} sillas para la oficina"),
)
IN_SPANISH = dict(
    zip(SUBJECTS, ("El conductor", "Mi vecino", "La empresa", "Un estudiante", "Nuestro profesor"), strict=True)
)
WORDS = {3: "three", 12: "twelve", 25: "twenty-five", 140: "one hundred and forty", 2000: "two thousand"}


def scores(client, pairs, model="default"):
    return np.array([result["score"] for result in client.similarity(list(pairs), model=model)])


@pytest.fixture
def cases():
    """Seeded sentences: the English with a gap for its number, that number, and the Spanish."""
    chance = random.Random(14)
    drawn = [(chance.choice(SUBJECTS), chance.choice(ACTIONS), chance.choice(list(WORDS))) for _ in range(10)]
    return [(f"{who} {en}.", n, f"{IN_SPANISH[who]} {es.format(n)}.") for who, (en, es), n in drawn]


REWRITINGS = {
    "capitals": lambda text, n: text.format(n).upper(),
    "title case": lambda text, n: text.format(n).title(),
    "spacing": lambda text, n: "  " + text.format(n).replace(" ", " \u00a0\n").replace(".", " . "),
    "markup": lambda text, n: f'<div class="note"><p style="color:#333">{text.format(f"<b>{n}</b>")}</p></div>',
    "decimals": lambda text, n: text.format(f"{n:,.2f}"),
    "words": lambda text, n: text.format(WORDS[n]),
}
ERRORS = {
    "value": lambda text, n: text.format(n + 1),
    "decimal point": lambda text, n: text.format(n / 10),
    "sign": lambda text, n: text.format(-n),
    "negation": lambda text, n: text.format(n).replace(" has ", " has not "),
}


@MODELS
def test_how_a_text_is_written_does_not_move_its_score(client, cases, model):
    translated = scores(client, [(text.format(n), spanish) for text, n, spanish in cases], model)
    for name, rewrite in REWRITINGS.items():
        assert scores(client, [(rewrite(text, n), text.format(n)) for text, n, _ in cases], model).min() == 1, name
        rewritten = scores(client, [(rewrite(text, n), spanish) for text, n, spanish in cases], model)
        assert rewritten == approx(translated, abs=0.02), name


@MODELS
def test_a_value_a_sign_or_a_negation_moves_it(client, cases, model):
    translated = scores(client, [(text.format(n), spanish) for text, n, spanish in cases], model)
    assert translated.min() > 0.85
    for name, edit in ERRORS.items():
        assert scores(client, [(edit(text, n), text.format(n)) for text, n, _ in cases], model).max() < 0.75, name
        assert scores(client, [(edit(text, n), spanish) for text, n, spanish in cases], model).max() < 0.75, name


def test_it_matters_who_did_what_and_which_number_counts_what(client):
    right, wrong = zip(
        (("The dog bit the man.", "The man was bitten by the dog."), "The man bit the dog."),
        (("We have 2 cats and 3 dogs.", "Tenemos 3 perros y 2 gatos."), "Tenemos 2 perros y 3 gatos."),
        strict=True,
    )
    edited = [(first, other) for (first, _), other in zip(right, wrong, strict=True)]
    assert (scores(client, edited) < scores(client, right) - 0.1).all()


def test_unrelated_texts_stay_apart_in_capitals_and_in_shared_markup(client):
    pair = ("How do I reset my password?", "Stainless steel kitchen knife")
    wrapped = [f'<div class="product-description"><p style="margin:0"><span>{text}</span></p></div>' for text in pair]
    assert scores(client, [[text.upper() for text in pair], wrapped]).max() < 0.15


@pytest.mark.parametrize("model", ["default", "txt-oa"])
def test_characters_outside_the_vocabulary_are_told_apart_and_reported(client, model):
    different, partly, same, plain = client.similarity(
        [("ⴰⵎⴰⵏ", "ⵜⴰⴼⵓⴽⵜ"), ("I saw ᚠᚢᚦ", "I saw ᛗᛚᛜ"), ("ⴰⵎⴰⵏ", "ⴰⵎⴰⵏ"), ("A dog", "A cat")], model=model
    )
    assert different["score"] < 0.3
    assert partly["score"] < 0.8
    assert same["score"] == 1
    if model == "default":
        assert (different["unread"], partly["unread"], "unread" in plain) == (1, approx(3 / 7, abs=1e-3), False)
    else:
        assert different["coverage"]["vectors"] == 0


def test_match_finds_its_candidates_whatever_the_writing(cli, tmp_path):
    things = [
        "Red wool scarf",
        "Cordless drill",
        "Oak table",
        "Green tea",
        "Магазин закрыт на ремонт",
        "ⴰⵎⴰⵏ ⵜⴰⴼⵓⴽⵜ",
        "ᚠᚢᚦ",
    ]
    wrapped = [f'<div class="product"><p style="margin:0;color:#333">{thing}</p></div>' for thing in things]
    (tmp_path / "texts.txt").write_text("\n".join(wrapped + [thing.upper() for thing in things]))
    found = cli("match", tmp_path / "texts.txt", "--neighbours", "1", "--json").lines
    assert [(pair["line1"], pair["line2"]) for pair in found] == [
        (at, at + len(things)) for at in range(1, len(things) + 1)
    ]


def test_a_model_trained_with_0_1_0_keeps_its_scores(client, store):
    """The file has a recipe with every signal of that release, and the scores that it gave with this head."""
    recorded = json.loads(Path(__file__).with_name("trained_0_1_0.json").read_text())
    head = {
        name: ((name == "stretch") + 0.1 * np.sin(np.arange(np.prod(shape)))).reshape(shape).astype(np.float32)
        for name, shape in recorded["head"].items()
    }
    models.save(store, "similarity", "old", "similarity", head, {"recipe": recorded["recipe"]})
    found = scores(client, [row[:2] for row in recorded["scores"]], "old")
    assert found == approx([row[2] for row in recorded["scores"]], abs=0.005)
