import gzip
import json

import pytest

from wordsight.errors import BadInput, TooLarge
from wordsight.formats.coco import CocoImage, Word, is_coco, read_coco

INSTANCES = {
    "info": {"description": 'A "test" \\ [[['},
    "annotations": [
        {"image_id": 9, "category_id": 1, "area": 5.5, "bbox": [0, 0, 3, 0], "segmentation": [[1, 2]]},
        {"image_id": 9, "category_id": 90, "bbox": [0, 0, 4, 4], "segmentation": {"counts": "[[[0\\]"}},
        {"image_id": 9, "category_id": 1, "area": 1},
    ],
    "images": [
        {
            "id": 9,
            "file_name": "000000000009.jpg",
            "coco_url": "http://images.cocodataset.org/val2017/000000000009.jpg",
            "flickr_url": "http://flickr.example/9.jpg",
            "license": 4,
        },
        {"id": 7, "file_name": "COCO_val2014_000000000007.jpg", "coco_url": "http://mscoco.org/images/7"},
        {"id": "own", "file_name": "own.png"},
    ],
    "licenses": [{"id": 4, "name": "Attribution License", "url": "http://cc.example"}],
    "categories": [{"id": 1, "name": "person"}, {"id": 90, "name": "toothbrush"}],
}
TEXT = json.dumps(INSTANCES)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        gzip.compress(TEXT.encode()),
        json.dumps(INSTANCES, indent=1),
    ],
    ids=["plain", "byte-order mark", "UTF-16", "gzip", "indented"],
)
def test_instances(write, content):
    assert is_coco(write(content))
    first, bare, own = read_coco(write(content))
    assert first == CocoImage(
        *("9", "000000000009.jpg", "val2017/000000000009.jpg", "http://flickr.example/9.jpg", "Attribution License"),
        *(["toothbrush", "person"], [], []),
    )
    assert (bare.mirror_path, bare.objects) == ("val2014/COCO_val2014_000000000007.jpg", [])
    assert (own.id, own.mirror_path, own.url) == ("own", None, None)


def test_captions_and_those_of_unlisted_images(write):
    captions = [{"image_id": image, "caption": text} for image, text in [(9, "A cat.\n"), (9, " Two  cats"), (1, "x")]]
    with pytest.warns(UserWarning, match="1 annotations were left out"):
        first, *_ = read_coco(write(json.dumps({"images": INSTANCES["images"], "annotations": captions})))
    assert first.captions == ["A cat.", "Two cats"]


@pytest.mark.parametrize(("outline", "unread"), [("polygon", {}), ("mask", {"utf8_string": ""})], ids=["v1.4", "v2"])
def test_coco_text(write, outline, unread):
    word = {"image_id": 64, "bbox": [1, 2, 30.5, 10], outline: [1, 2, 3, 4], "legibility": "legible"}
    anns = [
        word | {"utf8_string": "B&amp;B&nothing"},
        word | unread,
        word | {"utf8_string": "blur", "legibility": "illegible"},
        word | {"utf8_string": "flat", "bbox": [1, 2, 30, 0]},
    ]
    name = "COCO_train2014_000000000064.jpg"
    file = {"cats": {}, "anns": dict(enumerate(anns)), "imgs": {"64": {"id": 64, "set": "val", "file_name": name}}}
    (image,) = read_coco(write(json.dumps(file)))
    assert (image.mirror_path, image.words) == (f"train2014/{name}", [Word("B&B&nothing", [1, 2, 30.5, 10])])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT[:-40], "not valid JSON, or cut short"),
        (TEXT.replace('"file_name": "own.png"', '"name": 1'), r"images\[2\]: file_name: Field required"),
        (TEXT.replace('"id": 90', '"id": 2'), "image 9 has an object of category 90, which is not listed"),
        ('{"info": {}}', "no images are listed"),
    ],
    ids=range(4),
)
def test_a_bad_file_is_named(write, content, message):
    with pytest.raises(BadInput, match=f"file.txt: {message}"):
        list(read_coco(write(content)))


def test_deep_nesting_is_refused_and_brackets_in_strings_are_not_nesting(write):
    with pytest.raises(TooLarge, match="nested"):
        list(read_coco(write('{"info": ' + "[" * 5000 + "]" * 5000 + "}")))
    for padding in range(5):  # Every way for an escape to lie across two reads.
        file = INSTANCES | {"info": " " * padding + '"[\\' * 30_000}
        assert len(list(read_coco(write(json.dumps(file))))) == 3


def test_url_lists_are_not_coco(write):
    assert not any(is_coco(write(content)) for content in ('{"url": "http://a.example"}', "url\n", b"PAR1\xff\xfe"))
