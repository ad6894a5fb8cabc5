import pytest
from pydantic import BaseModel

from wordsight.errors import BadInput
from wordsight.formats.jsonl import read_jsonl
from wordsight.formats.texts import text_table
from wordsight.formats.words import read_dictionary, read_labels, read_words


def read_texts(path):
    return [(row.line, row.values["text"]) for row in text_table(path)]


@pytest.mark.parametrize(
    "content",
    [
        "niño\nice cream\nNA\nword\n",
        "\ufeffnin\u0303o \r\n\r\nice cream\r\nNA\r\nword",
        "#A list, from the web\n#@article{x,\n#\nniño\nice cream\nNA\nword\n",
        "Word\nniño\nice cream\nNA\nword\n",
        "My word list\n\nword\nniño\nice cream\nNA\nword\n",
        "niño\t9\nice cream\t8\nNA\t7\nword\t6\n",
        "niño,9\nice cream,8\nNA,7\nword,6\n",
        "niño;;\nice cream;;\nNA;;\nword;;\n",
        "rank;word;note\n1;niño;a\n2;ice cream;\n3;NA;b\n4;word;c\n",
        '"niño"\n"ice cream"\n"NA"\n"word"\n',
        '{"word": "niño"}\n{"word": "ice cream"}\n{"word": "NA"}\n{"word": "word"}\n',
    ],
)
def test_word_lists(write, content):
    assert list(read_words(write(content))) == ["niño", "ice cream", "NA", "word"]


def test_a_hashtag_is_a_word(write):
    assert list(read_words(write("#love\ncat\n#2\n"))) == ["#love", "cat", "#2"]


def test_two_columns_of_words_need_a_header(write):
    with pytest.raises(BadInput, match="line 1: cannot tell which column"):
        list(read_words(write("cat\tgato\ndog\tperro\n")))


def test_texts_are_whole_lines_with_their_numbers(write):
    texts = ["Question?", "Sentence, with a comma", '"Open; quote', 'close"', "# 1 fan", '"Quoted."']
    assert read_texts(write("\n\n".join(texts))) == list(zip(range(1, 12, 2), texts, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        'id,Text\n7,"One, two"\n8,Three\n',
        'text\n"One, two"\nThree\n',
        "text\nOne, two\nThree\n",
        "\n7\tOne, two\n8\tThree",
    ],
)
def test_texts_from_a_table(write, content):
    assert read_texts(write(content, "texts.csv")) == [(2, "One, two"), (3, "Three")]


def test_labels_in_the_places365_layout_and_plain(write):
    places = write("/a/airfield 0\n/a/apartment_building/outdoor 8\n/a/airfield 9")
    assert read_labels(places) == ["airfield", "apartment building outdoor"]
    assert read_labels(write("route 66\ntench, Tinca tinca\nliving_room\n")) == [
        "route 66",
        "tench, Tinca tinca",
        "living room",
    ]


@pytest.mark.parametrize(
    "content",
    [
        "child\tniño\nnull\tnulo\n",
        "child niño\nnull nulo\n",
        "child;niño\r\nnull;nulo\r\n",
        "en,es\nchild,niño\nnull,nulo\n",
        "Translation,Word\nniño,child\nnulo,null\n",
        "child\tniño\t0.9\nnull\tnulo\t0.8\n",
    ],
)
def test_dictionaries(write, content):
    assert list(read_dictionary(write(content))) == [("child", "niño"), ("null", "nulo")]


def test_a_phrase_in_a_dictionary_cut_by_spaces_is_ambiguous(write):
    with pytest.raises(BadInput, match="line 3: 3 cells"):
        list(read_dictionary(write("cat gato\ndog perro\nice cream helado\n")))


class Scene(BaseModel):
    words: list[str]


def test_json_lines_keep_their_line_numbers(write):
    path = write('\ufeff{"words": ["a\u2028b"]}\r\n\r\n{"words": []}')
    assert list(read_jsonl(path, Scene)) == [(1, Scene(words=["a\u2028b"])), (3, Scene(words=[]))]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"words": [1]}', r"words\[0\]: Input should be a valid string"),
        ('{"words": [', "not valid JSON at column"),
        ('{"words": ' + "[" * 100_000, "not valid JSON"),
        ("// note", "found '// note'"),
    ],
    ids=["field", "cut", "deep", "comment"],
)
def test_a_bad_json_line_is_named(write, line, message):
    with pytest.raises(BadInput, match=f"file.txt, line 2: {message}"):
        list(read_jsonl(write('{"words": []}\n' + line), Scene))
