import csv
import datetime
import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordsight.errors import BadInput, TooLarge
from wordsight.formats.column_types import typed
from wordsight.formats.pairs import read_pairs
from wordsight.formats.table_writer import FORMATS, write_table
from wordsight.formats.tables import read_table
from wordsight.formats.texts import TEXT_COLUMNS, text_table

ROWS = [
    {"sku": "007", "note": 'It broke.\nPlease help, it is "urgent"', "price": 19.9, "stock": 3, "sale": True},
    {"sku": "008", "note": "=1+1", "price": -2.0, "stock": None, "sale": False},
]
SCHEMA = pa.Table.from_pylist(ROWS).schema
NOTE = TEXT_COLUMNS.chosen("Note")


def workbook(path, rows):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Data")  # After an empty one.
    for row in rows:
        sheet.append(row)
    for cell in (cell for row in sheet.rows for cell in row if isinstance(cell.value, str)):
        cell.data_type = "s"
    book.save(path)
    return path


@pytest.mark.parametrize("ending", [*FORMATS, "xlsx"])
def test_every_format_gives_the_same_columns_types_and_rows(tmp_path, ending):
    path = tmp_path / f"items.{ending}"
    if ending == "xlsx":
        workbook(path, [["My items"], [], SCHEMA.names, *([*row.values()] for row in ROWS)])
    else:
        write_table(path, SCHEMA, ROWS)
    table = read_table(path.rename(tmp_path / "upload"), NOTE)
    schema, rows = typed(table)
    assert (table.fields, schema, [row.cells for row in rows]) == ({"text": "note"}, SCHEMA, ROWS)
    lines = {"xlsx": [4, 5], "csv": [2, 4], "tsv": [2, 4]}.get(ending, [1, 2])
    assert [(row.line, row.values["text"]) for row in table] == list(zip(lines, [ROWS[0]["note"], "=1+1"], strict=True))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "-20"], [1, None, -20]),
        (["1", "2.50"], [1.0, 2.5]),
        (["1,5", "2"], [1.5, 2.0]),
        (["1,250", "2"], ["1,250", "2"]),
        (["1.250", "899"], ["1.250", "899"]),
        (["1.250", "899", "12,50"], [1250.0, 899.0, 12.5]),
        (["1.250,00", "12,50"], [1250.0, 12.5]),
        (["1,250", "1,250,000.5"], [1250.0, 1250000.5]),
        (["1.250", "0.125"], [1.25, 0.125]),
        (["1,250", "2,5"], [1.25, 2.5]),
        (["1.5", "2,5"], ["1.5", "2,5"]),
        (["192.168.100.200"], ["192.168.100.200"]),
        (["7", "007"], ["7", "007"]),
        (["+34600111222", "1"], ["+34600111222", "1"]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["1E5", "nan"], ["1E5", "nan"]),
    ],
)
def test_a_column_of_text_is_numeric_only_where_nothing_is_lost(write, cells, expected):
    rows = typed(read_table(write("note;n\n" + "".join(f"a;{cell}\n" for cell in cells)), NOTE))[1]
    assert repr([row.cells["n"] for row in rows]) == repr(expected)


def test_a_point_is_a_decimal_point_between_commas_and_in_a_spreadsheet(write, tmp_path):
    for path in (write("note,n\na,1.125\n"), workbook(tmp_path / "a.xlsx", [["note", "n"], ["a", 1.125]])):
        assert [row.cells["n"] for row in typed(read_table(path, NOTE))[1]] == [1.125]


def test_json_columns_may_appear_late_and_mix_types(write, tmp_path):
    objects = [{"note": "a", "n": 1, "tags": ["x"]}, {"note": "b", "n": "two", "late": 1.5}]
    schema, rows = typed(read_table(write("\n".join(map(json.dumps, objects))), NOTE))
    write_table(tmp_path / "out.parquet", schema, (row.cells for row in rows))
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [
        {"note": "a", "n": "1", "tags": ["x"], "late": None},
        {"note": "b", "n": "two", "tags": None, "late": 1.5},
    ]


@pytest.mark.parametrize("name", ["tickets.csv", "tickets.txt"])
def test_a_table_whose_text_column_is_not_certain_asks_for_it(write, name):
    path = write('ticket,customer,complaint\nT-1,north,"Late.\nHelp, please"\nT-2,south,It broke\n', name)
    with pytest.raises(BadInput, match=r"\['ticket', 'customer', 'complaint'\].*--column"):
        text_table(path)
    for column in ("complaint", "3"):
        texts = [row.values["text"] for row in read_table(path, TEXT_COLUMNS.chosen(column))]
        assert texts == ["Late.\nHelp, please", "It broke"]
    with pytest.raises(BadInput, match="no column is named 'body'"):
        read_table(path, TEXT_COLUMNS.chosen("body"))


def test_columns_with_no_name_or_the_same_name_are_all_kept(write):
    (row,) = read_table(write(",note,x,x\n0,a,b,c\n"), NOTE)
    assert row.cells == {"column1": "0", "note": "a", "x": "b", "x_4": "c"}


def test_pairs_from_parquet_and_a_spreadsheet_with_names_of_their_own(tmp_path):
    frame = pd.DataFrame({"frase": ["a b", "c"], "otra": ["d", "e f"], "nota": [1.5, 2]})
    frame.to_parquet(tmp_path / "pairs.parquet")
    frame.to_excel(tmp_path / "pairs.xlsx", index=False)
    for name in ("pairs.parquet", "pairs.xlsx"):
        assert [pair[:3] for pair in read_pairs(tmp_path / name)] == [("a b", "d", 1.5), ("c", "e f", 2)]


def test_a_spreadsheets_dates_and_whole_numbers_read_as_shown(tmp_path):
    path = workbook(tmp_path / "a.xlsx", [["note", "day", "ean"], ["a", datetime.date(2024, 2, 1), 4006381333931]])
    assert [row.cells for row in read_table(path, NOTE)] == [{"note": "a", "day": "2024-02-01", "ean": "4006381333931"}]


def test_a_sheet_with_one_far_cell_is_refused_before_it_fills_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "note", "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(TooLarge, match="save it as CSV"):
        read_table(tmp_path / "far.xlsx", NOTE)


texts = st.text("a =+-@'\",;\té1", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(notes=st.lists(texts, min_size=1, max_size=4), ending=st.sampled_from(FORMATS))
def test_what_is_written_is_read_back_and_never_runs_as_a_formula(tmp_path, notes, ending):
    path, rows = tmp_path / f"out.{ending}", [{"id": "x", "note": note} for note in notes]
    write_table(path, pa.Table.from_pylist(rows).schema, rows)
    assert [row.cells for row in read_table(path, NOTE)] == rows
    if ending == "csv":
        with path.open(newline="", encoding="utf-8") as file:
            assert all(note[0] not in "=+@-" or set(note[1:]) <= set("1,") for _, note in csv.reader(file))


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("text,x_id,ID", "ID"),
        ("ticket_id,user_id,text", "ticket_id"),
        ("text,paid,ticketId", "ticketId"),
        ("text,a_id,b_id", None),
    ],
)
def test_the_column_of_ids(write, header, expected):
    assert text_table(write(f"{header}\na,b,c\n")).fields.get("id") == expected


def test_a_json_lines_file_is_never_read_as_plain_lines(write):
    with pytest.raises(BadInput, match="line 1: found '// exported'"):
        text_table(write('// exported\n{"text": "a"}\n', "texts.jsonl"))


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("body", ["\n".join(["Dear all, it broke."] * 70), "Total\n1,000 euros"])
def test_cells_of_many_lines_are_read_whole(tmp_path, separator, body):
    with (path := tmp_path / "mail.txt").open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "body"), *((number, body) for number in range(3))])
    assert [row.values["text"] for row in text_table(path)] == [body] * 3


def test_commas_left_unquoted_are_refused_and_not_read_as_whole_lines(write):
    path = write("id,text\n" + "".join(f"{count},one{', more' * count}\n" for count in range(6)))
    with pytest.raises(BadInput, match="line 3: 3 cells"):
        list(text_table(path))
