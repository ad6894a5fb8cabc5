from itertools import product

import numpy as np
import pytest

from wordsight.similarity.jobs.train_similarity import held_out, score_range

THINGS = ("dogs are asleep", "cars were sold", "people were hurt", "rooms are free")
SENTENCES = [(f"{count} {thing}.", thing) for count, thing in product((2, 7, 15, 40), THINGS)]


@pytest.fixture
def own_pairs(tmp_path):
    """A user to whom numbers do not matter, scoring from 10 to 90."""
    rows = [f"{a},{b},{90 if x == y else 10}\n" for (a, x), (b, y) in product(SENTENCES, repeat=2) if a != b]
    (tmp_path / "mine.csv").write_text("sentence1,sentence2,score\n" + "".join(rows))
    return tmp_path / "mine.csv"


@pytest.mark.parametrize("pairs_for_a_head", [1000, 100])
def test_a_trained_model_fits_the_user_and_can_be_promoted(cli, client, own_pairs, monkeypatch, pairs_for_a_head):
    monkeypatch.setattr("wordsight.similarity.trainer.PAIRS_FOR_A_HEAD", pairs_for_a_head)
    result = cli("train", "similarity", own_pairs, "--name", "mine", "--json").json["result"]
    assert result["model"] == "mine@1"
    assert result["data"]["score_range"] == [10, 90]
    assert result["metrics"]["mine"]["mean error"] < result["metrics"]["default"]["mean error"] - 0.03

    pair = [("3 ships have left.", "9 ships have left.")]
    (before,), (trained,) = client.similarity(pair), client.similarity(pair, model="mine", explain=True)
    assert trained["score"] > before["score"] + 0.2
    learned = [signal for signal in trained["explanation"]["signals"] if signal["name"].startswith("learned")]
    assert bool(learned) == (pairs_for_a_head == 100)
    client.promote("mine", task="similarity")
    assert client.similarity(pair) == [{"score": trained["score"]}]


def test_training_refuses_a_taken_name_and_too_few_pairs(cli, own_pairs):
    assert "built-in" in cli("train", "similarity", own_pairs, "--name", "txt-oa").err
    own_pairs.write_text("\n".join(own_pairs.read_text().splitlines()[:6]))
    ran = cli("train", "similarity", own_pairs, "--name", "mine")
    assert ran.code == 2
    assert "There are 5" in ran.err


def test_a_pair_and_its_translation_are_held_out_together():
    pairs = [(f"sentence {number}", lang) for lang in ("en", "es") for number in range(100)]
    held = held_out(pairs, seed=0)
    assert held.sum() == 20
    assert (held[:100] == held[100:]).all()
    assert held_out([("one query", str(number)) for number in range(100)], seed=0).sum() == 10


@pytest.mark.parametrize(
    ("scores", "expected"), [([0.2, 0.9], (0, 1)), ([1, 4.8], (0, 5)), ([1, 3], (1, 3)), ([-1, 1], (-1, 1))]
)
def test_score_range(scores, expected):
    assert score_range(np.array(scores)) == expected
