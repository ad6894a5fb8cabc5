import json


def write(path, *lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def test_near_duplicates_are_paired_and_clustered(cli, tmp_path):
    texts = write(
        tmp_path / "texts.txt",
        *("A dog runs.", "The bank raised its rates.", "", "A dog is running.", "Snow closed the roads."),
        *("The bank raised its rates.", "Un perro corre."),
    )
    pairs = cli("match", texts, "--clusters", tmp_path / "clusters.jsonl", "--json").lines
    assert [(pair["line1"], pair["line2"], pair["cluster"]) for pair in pairs] == [
        (1, 4, 1),
        (1, 7, 1),
        (2, 6, 2),
        (4, 7, 1),
    ]
    groups = [json.loads(line) for line in (tmp_path / "clusters.jsonl").read_text().splitlines()]
    assert [[text["line"] for text in group["texts"]] for group in groups] == [[1, 4, 7], [2, 6]]
    assert [pair["line2"] for pair in cli("match", texts, "--threshold", "1", "--json").lines] == [6]


def test_translations_are_found_between_two_files(cli, tmp_path):
    english = write(
        tmp_path / "en.txt", "Line 12 is closed.", "It is raining.", "Line 14 is closed.", "Jazz", "It is raining."
    )
    spanish = write(tmp_path / "es.txt", "La línea 14 está cerrada.", "Está lloviendo.", "La línea 12 está cerrada.")
    found = cli("match", english, spanish, "--threshold", "0.6", "--json").lines
    assert [(pair["line1"], pair["line2"]) for pair in found] == [(1, 3), (2, 2), (3, 1), (5, 2)]
    assert len(cli("match", english, spanish, "--json").lines) == 5


def test_no_match_is_no_error_but_no_text_is(cli, tmp_path):
    one, other = write(tmp_path / "one.txt", "A dog runs."), write(tmp_path / "other.txt", "Taxes rose.")
    for arguments in ([one], [one, other, "--threshold", "0.9"]):
        ran = cli("match", *arguments, "--json")
        assert (ran.code, ran.lines) == (0, [])
    assert cli("match", write(tmp_path / "empty.txt", "")).code == 2
