"""Altered copies of photos, and lookalikes that are no copies, for the benchmark of `duplicates`."""

import io
import random
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

RESAMPLINGS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)
ALTERATIONS = ("resized", "recompressed", "cropped", "all three")


def encoded(photo: Image.Image, quality: int = 90, kind: str = "JPEG") -> bytes:
    photo.save(file := io.BytesIO(), kind, quality=quality)
    return file.getvalue()


def altered(photo: Image.Image, alteration: str, chance: random.Random) -> bytes:
    """Up to 12% is cut from each side, the size goes to 40-150%, and the JPEG or WebP quality to 25-70."""
    if alteration in ("cropped", "all three"):
        left, top, right, bottom = (round(side * chance.uniform(0, 0.12)) for side in photo.size * 2)
        photo = photo.crop((left, top, photo.width - right, photo.height - bottom))
    if alteration in ("resized", "all three"):
        scale = chance.choice([0.4, 0.5, 0.6, 0.75, 1.5])
        photo = photo.resize((round(photo.width * scale), round(photo.height * scale)), chance.choice(RESAMPLINGS))
    if alteration in ("recompressed", "all three"):
        return encoded(photo, chance.randint(25, 70), chance.choice(["JPEG", "JPEG", "WEBP"]))
    return encoded(photo)


def lookalikes(photo: Image.Image, chance: random.Random) -> dict[str, list[bytes]]:
    """Pairs that differ as a product's variants do: in a number on a label, or in the colour of one part."""
    x, y = (round(side * chance.uniform(0.2, 0.5)) for side in photo.size)
    pairs: dict[str, list[bytes]] = {"label": [], "colour": []}
    for amount in chance.sample(range(100, 1000, 50), 2):
        draw = ImageDraw.Draw(labelled := photo.copy())
        draw.rectangle((x, y, x + 64, y + 24), "white")
        draw.text((x + 5, y + 3), f"{amount} ml", "black", ImageFont.load_default(16))
        pairs["label"].append(encoded(labelled))
    for colour in chance.sample(["firebrick", "navy", "darkgreen", "goldenrod", "purple", "dimgray"], 2):
        part = photo.crop((x, y, x + photo.width // 4, y + photo.height // 4))
        (painted := photo.copy()).paste(Image.blend(part, Image.new("RGB", part.size, colour), 0.5), (x, y))
        pairs["colour"].append(encoded(painted))
    return pairs


def files(sources: list[Path], seed: int) -> Iterator[tuple[str, bytes]]:
    """Names are `FAMILY/WHAT.jpg`, and files are copies if they share a family.

    Of every four photos, two get two altered copies each, one stays alone, and one becomes a pair of lookalikes.
    """
    chance = random.Random(seed)
    for number, source in enumerate(sources):
        with Image.open(source) as opened:
            photo = opened.convert("RGB")
        if number % 4 == 3:
            kind = ("label", "colour")[number // 4 % 2]
            yield from ((f"{number}-{at}/{kind}.jpg", data) for at, data in enumerate(lookalikes(photo, chance)[kind]))
            continue
        yield f"{number}/original.jpg", source.read_bytes()
        for alteration in chance.sample(ALTERATIONS, 2) if number % 4 < 2 else ():
            yield f"{number}/{alteration}.jpg", altered(photo, alteration, chance)


def split(photos: Path, count: int) -> dict[str, list[Path]]:
    """Photos to choose thresholds on, and others to report on."""
    paths = sorted(photos.rglob("*.jpg"))
    random.Random(0).shuffle(paths)
    return {"tuning": paths[:count], "test": paths[count : 2 * count]}
