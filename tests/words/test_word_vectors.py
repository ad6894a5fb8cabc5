import gzip

import numpy as np
import pytest
from pytest import approx
from scipy.stats import ortho_group

ENGLISH = np.random.default_rng(0).normal(size=(60, 8))
SPANISH = ENGLISH @ ortho_group.rvs(8, random_state=0)


def write_vectors(path, prefix, matrix, *more):
    lines = [f"{prefix}{number} " + " ".join(map(str, row)) for number, row in enumerate(matrix)]
    path.write_bytes(gzip.compress("\n".join([*lines, *more]).encode()))
    return path


@pytest.fixture(autouse=True)
def _no_waiting_for_other_processes(monkeypatch):
    monkeypatch.setattr("wordsight.store.store.RECENT_S", 0)


def test_imported_and_aligned_vectors_replace_the_encoder(cli, client, both_modes, tmp_path):
    def score(first, second, langs):
        return client.similarity([(first, second)], model="txt-oa", langs=langs)[0]

    assert score("en1", "en2", ["en", "en"])["coverage"]["space"] == "encoder"
    english = write_vectors(tmp_path / "en.txt.gz", "en", ENGLISH, "EN1" + " 1" * 8)
    imported = cli("vectors", "import", english, "--lang", "en", "--json").json["result"]
    assert (imported["read"], imported["words"], imported["dimensions"]) == (61, 60, 8)
    assert (
        "vectors align"
        in cli("vectors", "import", write_vectors(tmp_path / "es.gz", "es", SPANISH), "--lang", "es").err
    )
    served, missing = client.features(["text"], words=[("En1", "en"), ("en1", "es")])
    assert served["features"]["text"]["value"] == approx(ENGLISH[1])
    assert missing["features"]["text"]["status"] == "missing"
    assert score("en1 unknown", "en1", ["en", "en"]) == {
        "score": 0.75,
        "coverage": {"langs": ["en", "en"], "words": 3, "images": 0, "vectors": 0.6667, "space": "imported"},
    }
    assert score("en55", "es55", ["en", "es"])["coverage"]["space"] == "encoder"

    (tmp_path / "en-es.tsv").write_text("".join(f"en{number}\tes{number}\n" for number in range(50)) + "cat\tgato\n")
    aligned = cli("vectors", "align", tmp_path / "en-es.tsv", "--langs", "en,es", "--json").json["result"]
    assert (aligned["from"], aligned["into"], aligned["pairs"], aligned["tested"]) == ("es", "en", 45, 5)
    assert aligned["precision"] == {name: {"p_at_1": 100, "p_at_5": 100} for name in ("least-squares", "orthogonal")}
    assert "1 of the dictionary's 51" in aligned["notes"][1]
    assert score("en55", "es55", ["en", "es"])["score"] == approx(1, abs=1e-4)

    cli("vectors", "import", english, "--lang", "en", "--limit", "10")
    assert score("en55", "es55", ["en", "es"])["coverage"]["space"] == "encoder"
    assert score("en5", "en55", ["en", "en"])["coverage"]["vectors"] == 0.5
    cli("vectors", "remove", "--lang", "en")
    assert score("en5", "en55", ["en", "en"])["coverage"]["space"] == "encoder"


def test_test_words_are_never_learned_from(cli, tmp_path):
    unrelated = np.random.default_rng(1).normal(size=(60, 80))
    cli("vectors", "import", write_vectors(tmp_path / "en.gz", "en", ENGLISH), "--lang", "en")
    cli("vectors", "import", write_vectors(tmp_path / "it.gz", "it", unrelated), "--lang", "it")
    for name, count in (("all.tsv", 60), ("test.tsv", 20)):
        (tmp_path / name).write_text("".join(f"it{number}\ten{number}\n" for number in range(count)))
    options = ("--langs", "it,en", "--test", tmp_path / "test.tsv", "--method", "least-squares", "--json")
    result = cli("vectors", "align", tmp_path / "all.tsv", *options).json["result"]
    assert result["pairs"] == 40
    assert result["precision"]["least-squares"]["p_at_1"] < 20
    assert "order" in cli("vectors", "align", tmp_path / "all.tsv", "--langs", "en,it").err


def test_a_broken_file_leaves_the_served_vectors_alone(cli, client, tmp_path):
    cli("vectors", "import", write_vectors(tmp_path / "good.gz", "en", ENGLISH), "--lang", "en")
    ran = cli("vectors", "import", write_vectors(tmp_path / "bad.gz", "en", SPANISH, "short 1 2"), "--lang", "en")
    assert ran.code == 2
    assert "61" in ran.err
    assert client.features(["text"], words=[("en0", "en")])[0]["features"]["text"]["value"] == approx(ENGLISH[0])
    assert "vectors import" in cli("vectors", "align", tmp_path / "good.gz", "--langs", "en,fr").err
