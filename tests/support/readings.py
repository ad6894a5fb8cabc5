"""Lists of readings and pictures of text for the re-ranking tests."""

import io
from importlib.resources import files

from PIL import Image, ImageDraw, ImageFont


def item(scores, **fields):
    return {"candidates": [{"text": text, "score": score} for text, score in scores.items()], **fields}


def texts(result):
    return [candidate["text"] for candidate in result["candidates"]]


def scores(result):
    return {candidate["text"]: candidate["score"] for candidate in result["candidates"]}


def sample_photo(name):
    return files("skimage") / "data" / name


def sign(text, size=(736, 736)):
    """Black on white, in the middle."""
    picture = Image.new("RGB", size, "white")
    font = ImageFont.truetype(str(files("matplotlib") / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"), 44)
    ImageDraw.Draw(picture).text((size[0] / 2, size[1] / 2), text, "black", font, anchor="mm", spacing=40)
    return picture


def png(picture):
    picture.save(data := io.BytesIO(), "PNG")
    return data.getvalue()
