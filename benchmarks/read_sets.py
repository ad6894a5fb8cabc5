"""The pictures that reading is fitted and measured on, each with its true words."""

import io
import json
import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
import wordfreq
from PIL import Image, ImageDraw, ImageFont

from benchmarks.read_signs import KINDS, render, sign_text
from wordsight.reading.methods.geometry import corners_of
from wordsight.reading.methods.metrics import Placed
from wordsight.reading.truth import read_truth

SIGN_KINDS = (*KINDS, "phrase")
_LINES_A_SIGN = 8
_FONTS = ("DejaVuSans", "DejaVuSerif", "DejaVuSansMono", "STIXGeneral", "DejaVuSans-Oblique")
_MARKS = ("-", "&", "/", "=", "I", "a", "1", "7", "0", "(2)", "x", "+", "e.g.", "#4", "OK", "A")


class Photo(NamedTuple):
    file: bytes
    truth: list[Placed]


class Rendered(NamedTuple):
    """Its words count only when they are read exactly, with case, punctuation and accents."""

    file: bytes
    words: list[str]
    kind: str
    lang: str = "en"


def _saved(picture, **options):
    picture.save(file := io.BytesIO(), **options)
    return file.getvalue()


def photos(data, name):
    """Of `icdar2015`, `cocotext` or `svt`. SVT marks only some of its words, so it measures recall alone."""
    folder = data / "scene-text"
    if name == "svt":
        truth = defaultdict(list)
        for entry in map(json.loads, (folder / "svt.jsonl").read_text().splitlines()):
            truth[Path(entry["image"]).name].append(Placed(entry["truth"], corners_of(entry["box"])))
    else:
        found = read_truth(folder / {"icdar2015": "icdar2015-truth", "cocotext": "cocotext.v2.json"}[name])
        truth = {Path(photo).stem + ".jpg": [own.word for own in words] for photo, words in found.items()}
    return [Photo(path.read_bytes(), truth[path.name]) for path in sorted((folder / name).iterdir())]


def close_ups(data, count=80):
    """One word of an SVT photo, cut out with a little of its surroundings and enlarged to 1,280 pixels."""
    rng, made = random.Random(0), []
    for photo in rng.sample([photo for photo in photos(data, "svt") if photo.truth], count):
        word = max(photo.truth, key=lambda word: word.corners[2, 1] - word.corners[0, 1])
        low, high = word.corners[0], word.corners[2]
        half = max(high - low) * rng.uniform(0.55, 1)
        origin = (low + high) / 2 - (half, 0.75 * half)
        picture = Image.open(io.BytesIO(photo.file)).crop((*origin, *(origin + half * np.array([2, 1.5]))))
        enlarged = picture.resize((1280, 960), Image.Resampling.BICUBIC)
        truth = Placed(word.text, ((word.corners - origin) * 640 / half).astype("f4"))
        made.append(Photo(_saved(enlarged, format="JPEG", quality=90), [truth]))
    return made


def _word(rng):
    """A word of running text."""
    return rng.choice(wordfreq.top_n_list("en", 8000)[: rng.choice([100, 2000, 8000])])


def signs(seed, count):
    """Worn signs of each kind in turn."""
    rng, made = random.Random(seed), []
    for index in range(count):
        if (kind := SIGN_KINDS[index % len(SIGN_KINDS)]) == "phrase":
            phrases = (" ".join(_word(rng) for _ in range(rng.randint(2, 3))) for _ in range(_LINES_A_SIGN // 2))
            lines, lang = [rng.choice([str.upper, str.title, str.lower])(phrase) for phrase in phrases], "en"
        else:
            texts = [sign_text(kind, rng) for _ in range(_LINES_A_SIGN * 40)]
            lang = texts[0][1]
            lines = [text for text, own in texts if own == lang][:_LINES_A_SIGN]
        made.append(Rendered(_saved(render(lines, rng, margin=400), format="PNG"), " ".join(lines).split(), kind, lang))
    return made


def screenshots(seed, count):
    """Clean text, closely set, with numbers, codes and marks among its words, and a column of lone figures."""
    rng, made = random.Random(seed), []
    for _ in range(count):
        size, (ink, ground) = rng.choice([11, 12, 13, 15, 18, 24]), rng.sample(["#222222", "#fafafa"], 2)
        font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{rng.choice(_FONTS)}.ttf"), size)
        picture, words, spacing = Image.new("RGB", (960, 736), ground), [], rng.uniform(1.2, 1.8)
        for row in range(10):
            choices = (lambda: _word(rng), lambda: sign_text(rng.choice(KINDS), rng)[0], lambda: rng.choice(_MARKS))
            line = [rng.choices(choices, [6, 2, 1])[0]() for _ in range(rng.randint(1, 5))]
            figure = str(rng.randint(0, 12))
            for x, text in ((20, " ".join(line)), (900, figure)):
                ImageDraw.Draw(picture).text((x, 30 + row * size * spacing), text, ink, font)
            words += [*line, figure]
        made.append(Rendered(_saved(picture, format="PNG"), words, "screenshot"))
    return made
