import bz2
import csv
import gzip
import io
import json
import lzma
import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordsight.errors import BadInput, TooLarge
from wordsight.formats.pairs import Pair, read_pairs

HEADER = ("sentence1", "sentence2", "score")
ROWS = [
    ("A boy runs.", "Un niño corre.", 4.5),
    ("NA", "null", 0.0),
    ('"He left, she said.', 'A 5" nail; bent', 1.25),
    ("Yes, it is.", 'Dijo "sí".', 3.0),
    ("#1 fan", "007", 2.0),
]


def raw(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def saved(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def zipped(**files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return file.getvalue()


def read(path, scored=True):
    return [pair[:3] for pair in read_pairs(path, scored=scored)]


CLEAN = raw([HEADER, *ROWS])
COMMAS = [(first, second, str(score).replace(".", ",")) for first, second, score in ROWS]
VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(pairs=CLEAN),
    "code fence": f"```tsv\n{CLEAN}```\n",
    "empty rows": "\n" + CLEAN.replace("\n", "\n\t\t\n \n"),
    "title": f"My pairs\t\t\nExported\t2026\n{CLEAN}",
    "title as wide as the table": f"Made\tby\tme\n\n{CLEAN}",
    "title and no header": f"My pairs\n\n{raw(ROWS)}",
    "comment and no header": f"# From the web\n{raw(ROWS)}",
    "no header": raw(ROWS),
    "no header, empty last column": raw(ROWS).replace("\n", "\t\n"),
    "score first": raw((score, first, second) for first, second, score in ROWS),
    "id first": raw((index, *row) for index, row in enumerate(ROWS)),
    "header case": raw([("Sentence 1 ", "SENTENCE_2", "Score"), *ROWS]),
    "synonyms": raw([("text_a", "text_b", "similarity"), *ROWS]),
    "unknown names": raw([("frase", "traducción", "nota (0-5)"), *ROWS]),
    "reversed columns": raw(row[::-1] for row in [HEADER, *ROWS]),
    "extra column": raw(("id", *row, "note") for row in [HEADER, *ROWS]),
    "extra cells in one row": CLEAN.replace("1.25", "1.25\tforum\tforum"),
    "two files joined": raw([HEADER, *ROWS[:2]]) + "\ufeff" + raw([HEADER, *ROWS[2:]]),
    "CSV": saved([HEADER, *ROWS]),
    "CSV without header": saved(ROWS),
    "CSV with a data frame's index": saved([("", *HEADER), *((index, *row) for index, row in enumerate(ROWS))]),
    "semicolons and decimal commas": saved([HEADER, *COMMAS], delimiter=";"),
    "semicolons without header": saved(COMMAS, delimiter=";"),
    "Excel's separator hint": "sep=;\n" + saved(COMMAS, delimiter=";"),
    "quoted decimal commas": saved([HEADER, *COMMAS]),
    "TSV from a spreadsheet": saved([HEADER, *ROWS], delimiter="\t"),
    "TSV with every cell quoted": saved([HEADER, *ROWS], delimiter="\t", quoting=csv.QUOTE_ALL),
    "JSON Lines": "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in ROWS),
    "STS Benchmark": raw(
        ("main", "MSRvid", "2012test", f"000{index}", score, first, second, *["source"] * 2 * (index == 2))
        for index, (first, second, score) in enumerate(ROWS)
    ),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_an_ordinary_variant_gives_the_clean_result(write, name):
    assert read(write(VARIANTS[name])) == ROWS


@pytest.mark.parametrize("header", ["word 1\tword 2\tscore\n", "word1 word2 score\n", ""])
@pytest.mark.parametrize("point", ".,")
def test_word_pairs_may_be_cut_by_spaces(write, header, point):
    path = write(f"{header}zao užasan 4{point}5\nleft right 1{point}0\n")
    assert read(path) == [("zao", "užasan", 4.5), ("left", "right", 1.0)]


@pytest.mark.parametrize("header", ["", "sentence1\tsentence2\n", "English\tSpanish\n"])
def test_stray_quotes_in_a_tsv_never_join_cells_or_rows(write, header):
    rows = [('"Open', "x"), ("y", 'close"'), ('"A', 'B"'), ('"A quotation."', "z"), ("w", '"'), ('"', "v")]
    assert read(write(header + raw(rows)), scored=False) == [(*row, None) for row in rows]


def test_one_stray_quote_in_a_csv_swallows_nothing(write):
    path = write('sentence1,sentence2,score\n"Open,x,1\ny,z,2\n"a, b",c,3\n')
    assert read(path) == [('"Open', "x", 1), ("y", "z", 2), ("a, b", "c", 3)]


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_quoted_cell_may_hold_line_breaks_and_lines_keep_their_numbers(write, delimiter):
    path = write(saved([HEADER[:2], ("One, two\n\nthree", "a\tb\nc"), ("d", "e")], delimiter=delimiter))
    assert list(read_pairs(path)) == [Pair("One, two\n\nthree", "a\tb\nc", None, 2), Pair("d", "e", None, 6)]


def test_quotes_that_close_and_open_again_on_every_line_join_nothing(write):
    assert len(read(write("s1,s2\n" + 'a","b\n' * 20_000), scored=False)) == 20_000


def test_row_numbers_are_not_taken_for_scores(write):
    assert read(write("1\ta\tb\n2\tc\td\n3\te\tf\n"), scored=False)[0] == ("a", "b", None)


def test_scores_may_be_missing_where_none_is_needed(write):
    assert [pair[2] for pair in read(write("s1,s2,score\na,b,\nc,d,NA\ne,f,1\n"), scored=False)] == [None, None, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "file.txt: the file is empty"),
        ("sentence1,sentence2,score\n", "no rows of data"),
        (CLEAN.encode("cp1252"), "line 2: this is not UTF-8"),
        ((CLEAN * 900).encode() + b"caf\xe9\tx\t1\n", "line 5401: this is not UTF-8"),
        ("s1,s2,score\na,b,1\nYes, it is,c,2\n", "line 3: 4 cells where the table has 3"),
        ("s1,s2,score\na,b,3,5\n", "line 2: 4 cells"),
        ("s1\ts2\tscore\na\tb\tc\t1\n", "line 2: the row has a cell too many or too few"),
        ("s1\ts2\tscore\na\tb\t1\nc\t2\n", "line 3: the row has a cell too many or too few"),
        ('s1,s2,score\n"Open,x,1\nclose",y,2\n', "line 2: a quote opens here and closes on line 3"),
        ("s1,s2,score\n,b,1\n", "line 2: sentence1 is blank"),
        ("s1,s2,score\na,b,nan\n", "line 2: the score 'nan' is not a number"),
        ("a\tb\t#DIV/0!\nc\td\t1\ne\tf\t2\n", "line 1: the score '#DIV/0!' is not a number"),
        ("A whole row lost its tabs\na\tb\t1\nc\td\t2\n", "line 1: sentence2 is blank"),
        ("a\tb\n", "line 1: the pairs need scores"),
        ("a\tb\t1\ns1\ts2\tscore\n", "line 2: this is a header, but rows stand above it"),
        ("en,es,fr\na,b,c\n", "line 1: cannot tell which column is which"),
        ("sentence2,score\na,1\n", "line 1: cannot tell which column is which"),
        ("One sentence stands on each line.\nSo these are not pairs at all.\n", "line 1: cannot tell"),
        ('{"sentence1": ["a"], "sentence2": "b"}', "line 1: sentence1 holds a list"),
        ('[{"sentence1": "a", "sentence2": "b"}]', "line 1: found a JSON array"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged or cut short"),
        (zipped(**{"[Content_Types].xml": "", "xl/workbook.xml": ""}), "the spreadsheet is damaged"),
        (zipped(a=CLEAN, b=CLEAN), "the zip holds 2 files"),
        (zipped(one=CLEAN, two=CLEAN).replace(b"two", b"\0wo"), "the zip holds 2 files"),
        (zipped(año=CLEAN).replace("ñ".encode(), b"\xd8x"), "damaged or cut short"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_for_certain_is_named(write, content, message):
    with pytest.raises(BadInput, match=message):
        read(write(content))


def test_a_missing_file_or_a_folder_is_bad_input(tmp_path):
    for path, message in [(tmp_path / "gone.tsv", "gone.tsv: No such file"), (tmp_path, "Is a directory")]:
        with pytest.raises(BadInput, match=message):
            read(path)


@pytest.mark.parametrize("length", [20_001, 50_000_000])
def test_a_text_or_line_past_its_limit_is_refused(write, length):
    with pytest.raises(TooLarge, match="line 2"):
        read(write(gzip.compress(b"a\tb\t1\n" + b"x" * length + b"\ty\t1\n", 1)))


def test_semeval_scores_come_from_the_gold_file(write):
    path = write("a\tb\tsource\tsource\nc\td\tsource\tsource\ne\tf\tsource\tsource\n", "STS2016.input.news.txt")
    gold = write("1.5\n\n4\n", "STS2016.gs.news.txt")
    assert read(path) == [("a", "b", 1.5), ("e", "f", 4)]
    assert read(path, scored=False)[1] == ("c", "d", None)
    with pytest.raises(BadInput, match="only scores"):
        read(gold)
    for scores in ("1\n2\n", "1\n2\n3\n4\n"):
        gold.write_text(scores)
        with pytest.raises(BadInput, match="do not match"):
            read(path)


cells = st.text('ab ,;"\n#é', min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.tuples(cells, cells, st.integers(0, 5)), min_size=1, max_size=5), delimiter=st.sampled_from(",;\t")
)
def test_what_a_csv_writer_saves_is_read_back_or_refused(write, rows, delimiter):
    path = write(saved([HEADER, *rows], delimiter=delimiter))
    try:
        assert read(path) == rows
    except BadInput:
        assert any("\n" in first + second for first, second, _ in rows)


@given(rows=st.lists(st.tuples(cells, cells).filter(lambda row: "\n" not in "".join(row)), min_size=1, max_size=6))
def test_a_plain_tsv_keeps_every_row_whatever_its_quotes(write, rows):
    path = write(raw([HEADER, ("a", "b", 9), *((*row, index) for index, row in enumerate(rows))]))
    try:
        assert [pair.score for pair in read_pairs(path)] == [9, *range(len(rows))]
    except BadInput as error:
        assert "is blank" in str(error)
