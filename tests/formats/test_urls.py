import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wordsight.errors import BadInput
from wordsight.formats.urls import Link, read_urls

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
    assert [link.url for link in read_urls(write(content))] == URLS


def test_a_row_keeps_its_id_licence_and_credit_and_a_bad_row_is_not_dropped(write):
    path = write(f'ImageID,url,License,Author\n007,"{ONE}",CC BY,Jose\u0301\n8,,,\n')
    assert list(read_urls(path)) == [Link(2, ONE, "007", "CC BY", "José"), Link(3, "", "8")]


def test_parquet(tmp_path):
    path = tmp_path / "list"
    pq.write_table(pa.table({"SAMPLE_ID": [1, 2], "URL": URLS, "LICENSE": ["CC0", None], "width": [3, 4]}), path)
    assert list(read_urls(path)) == [Link(1, ONE, "1", "CC0"), Link(2, TWO, "2")]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(BadInput, match="damaged or cut short"):
        list(read_urls(path))
    pq.write_table(pa.table({"photo": ["a", "b"]}), path)
    with pytest.raises(BadInput, match=r"in \['photo'\]; name them url"):
        list(read_urls(path))


@pytest.mark.parametrize("content", ["Some notes.\nNo address here.\n", f"small\tlarge\n{ONE}\t{TWO}\n"])
def test_a_file_with_no_url_column_or_two_is_refused(write, content):
    with pytest.raises(BadInput, match="line 1: cannot tell which column"):
        list(read_urls(write(content)))
