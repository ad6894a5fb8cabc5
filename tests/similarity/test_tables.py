"""Users' own tables through `similarity --file` and `match`."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

from wordsight.similarity.methods.matching import close_together, duplicates_of_earlier

TICKETS = pd.DataFrame(
    [
        ("007", "=north", "The app closes when I open it", "19.90"),
        ("008", "south", "The app closes when I open it.", "5"),
        ("009", "west", "", "1"),
        ("010", "north", "My parcel is lost.\nPlease help, it is urgent", ""),
        ("011", "east", "The app closes when I open it", "2"),
    ],
    columns=["ticket_id", "customer", "complaint", "price"],
)


def saved(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_match_gives_back_ids_and_columns_and_the_table_without_duplicates(cli, tmp_path, both_modes):
    TICKETS.to_csv(path := tmp_path / "tickets.csv", index=False)
    unsure = cli("match", path)
    assert unsure.code == 2 and "--column" in unsure.err

    files = ["--unique", tmp_path / "unique.csv", "--clusters", tmp_path / "clusters.jsonl"]
    ran = cli("match", path, "--column", "complaint", *files, "--json")
    assert [(pair["ticket_id1"], pair["ticket_id2"], pair["price2"]) for pair in ran.lines] == [
        ("007", "008", 5),
        ("007", "011", 2),
    ]
    assert ran.code == 0 and "line 4 (009)" in ran.err
    expected = TICKETS.iloc[[0, 2, 3]].replace("=north", "'=north")
    assert saved(tmp_path / "unique.csv") == expected.to_dict("records")
    cluster = json.loads((tmp_path / "clusters.jsonl").read_text())
    assert [text["external_id"] for text in cluster["texts"]] == ["007", "008", "011"]


def test_two_tables_are_matched_on_columns_of_different_names(cli, tmp_path):
    pd.DataFrame({"line": [7, 8], "en": ["It is raining.", "A dog runs."]}).to_parquet(tmp_path / "en.parquet")
    pd.DataFrame({"sku": ["01", "02"], "es": ["Un perro corre.", "Llueve."]}).to_excel(
        tmp_path / "es.xlsx", index=False
    )
    arguments = ["match", tmp_path / "en.parquet", tmp_path / "es.xlsx", "--column", "en", "--other-column", "es"]
    assert cli(*arguments, "--output", tmp_path / "pairs.parquet").code == 0
    pairs = pd.read_parquet(tmp_path / "pairs.parquet")
    assert pairs[["input_line1", "sku2"]].values.tolist() == [[7, "02"], [8, "01"]]
    assert "one table" in cli(*arguments, "--unique", tmp_path / "out.csv").err


def test_more_copies_than_neighbours_leave_one(cli, tmp_path):
    copies = [f"{start} app closes when I open it{end}" for start in ("The", "My", "This") for end in ("", ".", "!")]
    (path := tmp_path / "texts.txt").write_text("\n".join([*copies, "Taxes rose, again."]))
    assert cli("match", path, "--neighbours", "1", "--unique", tmp_path / "out.txt").code == 0
    assert (tmp_path / "out.txt").read_text().splitlines() == [copies[0], "Taxes rose, again."]


def test_a_cell_of_nothing_but_markup_is_blank(cli, tmp_path, both_modes):
    (path := tmp_path / "t.csv").write_text("id,text\n1,<p>&nbsp;</p>\n2,<p>&nbsp;</p>\n3,<br>\n4,Oak table\n5,Tea\n")
    ran = cli("match", path, "--unique", tmp_path / "out.csv", "--json")
    assert not ran.lines and "line 2 (1), line 3 (2), line 4 (3)" in ran.err
    assert saved(tmp_path / "out.csv") == saved(path)


def test_a_text_is_not_dropped_for_being_like_one_that_was():
    assert duplicates_of_earlier(np.array([[1, 2], [0, 1]]), 4).tolist() == [False, True, False, False]


def test_links_that_share_a_text_are_scored_together():
    chain = np.random.default_rng(0).permutation(np.arange(1, 200))
    links = np.array(sorted(sorted(link) for link in zip([0, *chain], chain, strict=False)))
    ordered = links[close_together(links, np.full(len(links), 0.9), 210)]
    assert sorted(ordered.tolist()) == links.tolist()
    assert max(len(np.unique(batch)) for batch in np.split(ordered[:190], 19)) == 11


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl"])
def test_a_scored_table_keeps_its_rows_and_columns(cli, tmp_path, ending):
    table = TICKETS.assign(summary="The app crashes", score="high")
    table.to_csv(path := tmp_path / "tickets.csv", index=False)
    assert "--columns" in cli("similarity", "--file", path).err

    arguments = ["similarity", "--file", path, "--columns", "complaint,summary"]
    ran = cli(*arguments, "--output", out := tmp_path / f"out.{ending}")
    assert ran.code == 0 and "4 done, 1 skipped" in ran.out and "line 4 (009)" in ran.err
    read = {"csv": saved, "parquet": pd.read_parquet, "jsonl": lambda p: map(json.loads, p.read_text().splitlines())}
    scored = pd.DataFrame(read[ending](out))
    assert list(scored)[-7:] == [*TICKETS, "summary", "input_score", "score"]
    assert list(scored.ticket_id) == list(TICKETS.ticket_id)
    assert scored.price[0] == ("19.90" if ending == "csv" else 19.9)
    scores = pd.to_numeric(scored.score)
    assert np.isnan(scores[2]) and scores[0] > scores[3]

    printed = cli(*arguments, "--json").lines
    assert [line["external_id"] for line in printed] == list(TICKETS.ticket_id)
    assert np.allclose(np.array([line["score"] for line in printed], float), scores, equal_nan=True)


def test_a_table_with_no_text_is_no_success(cli, tmp_path):
    (path := tmp_path / "blank.csv").write_text("id,text,sentence1,sentence2\n1,,a,\n")
    for arguments in (["match"], ["similarity", "--file"], ["similarity", "--output", tmp_path / "o.csv", "--file"]):
        assert cli(*arguments, path).code == 2
