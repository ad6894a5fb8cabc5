import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image

from tests.support.pictures import decode
from wordsight.errors import BadInput
from wordsight_client.inputs import image_file

PAIRS = [("A dog runs.", "Un perro corre."), ("A dog runs.", "Taxes rose.")]
PIXELS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)


def test_pairs_and_texts_come_as_people_hold_them(client):
    expected = client.similarity(PAIRS)
    frame = pd.DataFrame(PAIRS, columns=["sentence1", "sentence2"], index=[7, 3])
    for pairs in (frame, frame.assign(id=1), pd.DataFrame(PAIRS), frame.values, np.array(PAIRS), pa.table(frame)):
        assert client.similarity(pairs) == expected
    assert client.similarity(row for row in np.array(PAIRS)) == expected
    assert client.similarity(PAIRS[0]) == expected[:1]

    vectors = client.embeddings(["refund"])
    for texts in ("refund", np.array(["refund"]), pd.Series(["refund"]), pd.DataFrame({"body": ["refund"]})):
        assert np.array_equal(client.embeddings(texts), vectors)


def test_what_is_not_pairs_or_texts_is_named(client):
    wide = pd.DataFrame({"id": [1, 2], "a": ["x", "y"], "b": pd.array(["z", None], "string")})
    for call, given, message in [
        (client.similarity, wide, r"Choose the two columns.*\['id', 'a', 'b'\]"),
        (client.similarity, wide[["a", "b"]], r"pairs\[1\]\[1\]"),
        (client.similarity, "ab", r"pairs\[0\]"),
        (client.similarity, None, "Give a list, not NoneType"),
        (client.embeddings, wide, "Choose the column"),
    ]:
        with pytest.raises(BadInput, match=message):
            call(given)


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PIXELS)).save(file := io.BytesIO(), "PNG", exif=exif)
    return file


@pytest.mark.parametrize(
    "photo",
    [
        PIXELS,
        PIXELS / 255,
        PIXELS.astype(np.float32),
        PIXELS.astype(np.int64),
        PIXELS.astype(np.uint16) * 257,
        PIXELS.transpose(2, 0, 1),
        Image.fromarray(PIXELS),
        Image.fromarray(PIXELS).convert("CMYK"),
        Image.open(turned()),
        io.BytesIO(turned().getvalue()),
    ],
    ids=lambda photo: type(photo).__name__,
)
def test_a_photo_in_any_form_gives_the_same_pixels(photo, settings):
    assert np.array_equal(decode(image_file(photo)[1], settings), PIXELS)


@pytest.mark.parametrize("photo", [None, 5, np.zeros(5), np.zeros((2, 6, 9, 3)), PIXELS - 300.0, np.zeros((0, 5))])
def test_what_is_no_photo_is_named(photo):
    with pytest.raises(BadInput, match="A photo"):
        image_file(photo)


def test_one_name_stands_for_a_list_of_one(client):
    image_id = client.add_image(PIXELS, features="small")
    assert client.vectors(image_id, "small").shape == (1, 512)
    assert len(client.features("small", images=np.array([image_id]))) == 1
