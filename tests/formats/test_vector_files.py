import gzip
import pickle
import struct

import numpy as np
import pytest

from wordsight.errors import BadInput
from wordsight.formats.vectors import read_vectors

VECTORS = {
    "the": [0.5, -1.0, 2.0],
    "niño": [0.0, 0.25, 8.0],
    "\xa0": [1.0, 2.0, 3.0],
    "a\xa0b": [4.0, 5.0, 6.0],
    "1990": [7.0, 8.0, 9.0],
}
SPACED = {". . .": [1.0, 1.0, 1.0], "at name@domain.com": [2.0, 2.0, 2.0], "route 66": [3.0, 3.0, 3.0]}


def text(vectors, end="\n"):
    return "".join(f"{token} {' '.join(map(str, vector))}{end}" for token, vector in vectors.items())


def binary(vectors, end=b"\n"):
    rows = (token.encode() + b" " + struct.pack("<3f", *vector) + end for token, vector in vectors.items())
    return b"%d 3\n" % len(vectors) + b"".join(rows)


def read(path):
    entries = list(read_vectors(path))
    assert all(vector.dtype == np.float32 for _, vector in entries)
    return {token: vector.tolist() for token, vector in entries}


@pytest.mark.parametrize(
    "content",
    [
        text(VECTORS),
        "5 3\n" + text(VECTORS),
        "5 3\n" + text(VECTORS, end=" \n"),
        "\ufeff5 3\r\n" + text(VECTORS, end="\r\n\r\n"),
        text(VECTORS).replace(" ", "\t"),
        binary(VECTORS),
        binary(VECTORS, end=b""),
        gzip.compress(binary(VECTORS)),
        gzip.compress(text(VECTORS).encode()),
    ],
    ids=["GloVe", "word2vec", "fastText", "Windows", "tabs", "binary", "packed", "binary gzip", "text gzip"],
)
def test_each_format(write, content):
    assert read(write(content)) == VECTORS


@pytest.mark.parametrize("header", ["", "3 3\n"])
def test_a_token_may_hold_spaces(write, header):
    vectors = SPACED if header else {"the": [0.0, 0.0, 1.0]} | SPACED
    assert read(write(header + text(vectors))) == vectors


def test_a_binary_file_longer_than_the_read_buffer(write):
    vectors = {f"word{n}": [float(n), 32.0, 10.0] for n in range(60_000)}
    assert read(write(binary(vectors))) == vectors


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2 3\nb 1 2\n", "line 2: expected a word and 3 numbers, found 2"),
        ("a 1 2 3\nb 0.5 0.5 0.5 0.5\n", "line 2: expected a word and 3 numbers, found 4"),
        ("a 1 2 3\nb 1 nan 3\n", "line 2: a value is not a finite number"),
        ("a 1 2 3\nb 1 1e99 3\n", "line 2: a value is not a finite number"),
        ("9 3\n" + text(VECTORS), "promises 9 words and the file has 5"),
        ("some plain text\n", "line 1: expected a word and 2 to"),
        (b"9 999999999\n\0\0", "line 1: expected a word and 2 to"),
        (binary(VECTORS)[:-5], "word 5 of 5 is missing"),
        (binary({"a": [1, float("inf"), 2]}), "not a finite number"),
        (binary(VECTORS | SPACED), "does a token hold a space"),
        (pickle.dumps(VECTORS), "pickle"),
        (struct.pack("<ii", 793712314, 12), "use the .vec file"),
        ("", "the file is empty"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_named(write, content, message):
    with pytest.raises(BadInput, match=message):
        read(write(content))
