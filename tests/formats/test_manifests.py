import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wordsight.errors import BadInput
from wordsight.formats.manifests import read_manifest

ONE, TWO = URLS = ["https://a.example/w_1,h_2/1.jpg", "http://b.example/2.png?x=1;y=2"]


@pytest.mark.parametrize(
    "content",
    [
        f"{ONE}\n{TWO}\n",
        f"\ufeff# My photos\r\n{ONE} \r\n\r\n# more\r\n{TWO}",
        f"URL\n{ONE}\n{TWO}\n",
        f"foto\n{ONE}\n{TWO}\n",
        f'"{ONE}"\n"{TWO}"\n',
        f"A cat, asleep\t{ONE}\nA dog\t{TWO}\n",
        f'"{ONE}",cat\n{TWO},dog\n',
        f'Export\nTEXT;Image URL\ncat;{ONE}\ndog;"{TWO}"\n',
        f'{{"url": "{ONE}"}}\n{{"url": "{TWO}", "n": [1]}}\n',
    ],
)
def test_url_lists(write, content):
    assert [link.url for link in read_manifest(write(content))] == URLS


def test_a_row_keeps_its_id_licence_and_credit_and_a_bad_row_is_not_dropped(write):
    path = write(f'ImageID,url,License,Author\n007,"{ONE}",CC BY,Jose\u0301\n8,,,\n')
    assert [row[:6] for row in read_manifest(path)] == [(2, "", ONE, "007", "CC BY", "José"), (3, "", "", "8", "", "")]


def test_parquet(tmp_path):
    path = tmp_path / "list"
    pq.write_table(pa.table({"SAMPLE_ID": [1, 2], "URL": URLS, "LICENSE": ["CC0", None], "width": [3, 4]}), path)
    assert [(row.url, row.id, row.licence, row.cells["width"]) for row in read_manifest(path)] == [
        (ONE, "1", "CC0", 3),
        (TWO, "2", "", 4),
    ]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(BadInput, match="damaged or cut short"):
        list(read_manifest(path))
    pq.write_table(pa.table({"photo": ["a", "b"]}), path)
    with pytest.raises(BadInput, match=r"a path or url column is needed, and there is none in \['photo'\]"):
        list(read_manifest(path))


@pytest.mark.parametrize("content", ["Some notes.\nNo address here.\n", f"small\tlarge\n{ONE}\t{TWO}\n"])
def test_a_file_with_no_url_column_or_two_is_refused(write, content):
    with pytest.raises(BadInput, match="line 1: a path or url column is needed"):
        list(read_manifest(write(content)))


@pytest.mark.parametrize(
    "content",
    [
        "id,path,name,price\n007,a/1.jpg,Mug,2.5\n",
        "Price;Name;Path;ID\r\n2,5;Mug;.\\a\\1.jpg;007\r\n",
        "id,photo,name,price\n007,./a/1.jpg,Mug,2.5\n",
        '{"path": "a/1.jpg", "id": "007", "name": "Mug", "price": 2.5}\n',
    ],
)
def test_a_table_of_paths_keeps_its_id_and_typed_columns(write, content):
    (row,) = read_manifest(write(content))
    assert (row.path, row.url, row.id, row.is_users_id) == ("a/1.jpg", "", "007", True)
    assert {name.lower(): cell for name, cell in row.cells.items()} == {"name": "Mug", "price": 2.5}


def test_the_id_may_be_in_a_column_of_any_name(write):
    path = write("sku,name,path\nA1,Mug,1.jpg\n")
    assert [(row.id, row.is_users_id) for row in read_manifest(path)] == [(None, False)]
    assert [(row.id, row.is_users_id) for row in read_manifest(path, "sku")] == [("A1", True)]
    with pytest.raises(BadInput, match=r"no column is named 'code'\. There are: sku, name, path"):
        list(read_manifest(path, "code"))


@pytest.mark.parametrize("header", ["path\n", "url\n", ""])
def test_a_file_url_is_a_path(write, header):
    rows = read_manifest(write(f"{header}file:///shop/a%20b.jpg\nfile://localhost/shop/c#1.jpg\n"))
    assert [(row.path, row.url) for row in rows] == [("/shop/a b.jpg", ""), ("/shop/c#1.jpg", "")]
