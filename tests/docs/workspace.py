"""The files that the manual's commands name."""

import itertools
import json
import shutil
from pathlib import Path

import skimage
from PIL import Image, ImageDraw, ImageFont

SAMPLES = {"cat.png": "chelsea.png", "rocket.jpg": "rocket.jpg", "coffee.png": "coffee.png"}
WHO = {"A dog": "Un perro", "A cat": "Un gato", "A man": "Un hombre", "A girl": "Una niña"}
DOES = {"runs.": "corre.", "sleeps.": "duerme.", "eats.": "come."}
READINGS = [
    ("stock", "stook", "shop"),
    ("menu", "mena", "restaurant"),
    ("gate", "gale", "airport"),
    ("bus", "bas", "street"),
]


def _lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))


def _photos(folder):
    folder.mkdir()
    for name, sample in SAMPLES.items():
        shutil.copy(Path(skimage.__file__).with_name("data") / sample, folder / name)
    sign = Image.new("RGB", (480, 120), "ivory")
    ImageDraw.Draw(sign).text((240, 60), "Fresh coffee", "black", ImageFont.load_default(48), anchor="mm")
    sign.save(folder / "sign.png")


def _word_pictures(folder):
    samples = Path(skimage.__file__).with_name("data")
    for words, sample in {("cat", "gato"): "chelsea.png", ("dog", "perro"): "horse.png"}.items():
        for word in words:
            (folder / word).mkdir(parents=True)
            with Image.open(samples / sample) as picture:
                for angle in (0, 15):
                    picture.rotate(angle).save(folder / word / f"{angle}.png")


def _pairs(folder):
    sentences = list(itertools.product(WHO, DOES))
    rows = [
        f"{who} {does}\t{WHO[other]} {DOES[deed]}\t{2.5 * (who == other) + 2.5 * (does == deed)}"
        for (who, does), (other, deed) in itertools.product(sentences, sentences)
    ]
    for name, part in {"scored.tsv": rows[::3], "test.tsv": rows[1::5], "pairs.tsv": rows[:4]}.items():
        _lines(folder / name, ["sentence1\tsentence2\tscore", *part])
    english = [f"{who} {does}" for who, does in sentences]
    _lines(folder / "english.txt", english)
    _lines(folder / "spanish.txt", [f"{WHO[who]} {DOES[does]}" for who, does in sentences])
    tickets = [f"T-{number},{('north', 'south')[number % 2]},{text}" for number, text in enumerate(english * 2)]
    _lines(folder / "tickets.csv", ["ticket_id,customer,body", *tickets])
    _lines(folder / "questions.txt", [*english[:4], "A dog is running."])


def _lists(folder):
    cases = list(enumerate(READINGS * 15))
    lists = (
        {
            "id": f"w{number}",
            "candidates": [{"text": wrong, "score": 0.3 + number % 5 / 10}, {"text": right, "score": 0.3}],
            "context": {"places": [place], "caption": f"picture {number} of a {place}"},
            "truth": right,
        }
        for number, (right, wrong, place) in cases
    )
    _lines(folder / "lists.jsonl", map(json.dumps, lists))
    scenes = (
        {"id": f"s{number}", "words": [word], "context": {"places": [place]}} for number, (word, _, place) in cases
    )
    _lines(folder / "scenes.jsonl", map(json.dumps, scenes))
    _lines(folder / "products.txt", ["Fresh", "Arabica"])


def fill_workspace(folder):
    _photos(folder / "photos")
    _word_pictures(folder / "pictures")
    _pairs(folder)
    _lists(folder)
    instances = {
        "images": [{"id": number, "file_name": name} for number, name in enumerate(SAMPLES)],
        "annotations": [{"id": 1, "image_id": 0, "category_id": 17, "bbox": [0, 0, 400, 300], "area": 1}],
        "categories": [{"id": 17, "name": "cat"}],
    }
    (folder / "instances.json").write_text(json.dumps(instances))
