"""Rendered signs with prices, product codes, mixed case and accents, worn until the recogniser doubts them."""

import io
import random
import string
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
import wordfreq
from PIL import Image, ImageDraw, ImageFilter, ImageFont

KINDS = ("price", "code", "mixed case", "accented")
_FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSerif-Bold", "DejaVuSansMono", "STIXGeneralBol")


@cache
def _common(lang: str, accented: bool) -> list[str]:
    words = wordfreq.top_n_list(lang, 8000)
    return [word for word in words if word.isalpha() and 3 <= len(word) <= 10 and word.isascii() != accented]


def sign_text(kind: str, rng: random.Random) -> tuple[str, str]:
    """A text of one kind, and its language."""

    def run(alphabet: str, least: int, most: int) -> str:
        return "".join(rng.choices(alphabet, k=rng.randint(least, most)))

    if kind == "price":
        whole, cents = (
            rng.randint(0, rng.choice([9, 99, 999])),
            rng.choice(["99", "50", "00", run(string.digits, 2, 2)]),
        )
        shapes = ["${}.{}", "£{}.{}", "{},{}€", "{}.{}", "€{}.{}", "${}", "{}%", "{}.{}/kg"]
        return rng.choice(shapes).format(whole, cents), "en"
    if kind == "code":
        letters, digits = run(string.ascii_uppercase, 1, 3), run(string.digits, 1, 4)
        jumble = run(string.ascii_uppercase + string.digits * 2, 4, 8)
        tail = run(string.ascii_uppercase, 1, 2)
        return rng.choice(
            [f"{letters}-{digits}", letters + digits, letters + digits + tail, digits + tail, jumble]
        ), "en"
    if kind == "mixed case":
        first, second = rng.choices(_common("en", False), k=2)
        first, second = first[:6], second.title()
        shapes = [first.title() + second, rng.choice("ie") + second, f"Mc{second}", f"{second}'s", f"{second}!", second]
        return rng.choice(shapes), "en"
    lang = rng.choice(["es", "fr", "de", "pt", "it"])
    word = rng.choice(_common(lang, True))
    # Half of the time nobody tells the reader the language.
    return rng.choice([word, word.title(), word.upper()]), rng.choice([lang, "en"])


def render(lines: list[str], rng: random.Random, margin: int) -> Image.Image:
    """Lines of text on a plain ground, shrunk, blurred, speckled and compressed."""
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{rng.choice(_FONTS)}.ttf"), 48)
    text = "\n".join(lines)
    left, top, right, bottom = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((0, 0), text, font, spacing=50)
    dark, light = (tuple(rng.randint(low, high) for _ in range(3)) for low, high in ((0, 100), (150, 255)))
    ink, ground = rng.sample([dark, light], 2)
    sign = Image.new("RGB", (int(right - left) + 2 * margin, int(bottom - top) + 2 * margin), ground)
    ImageDraw.Draw(sign).text((margin - left, margin - top), text, ink, font, spacing=50)
    sign = sign.rotate(rng.uniform(-3, 3), Image.Resampling.BILINEAR, fillcolor=ground)
    scale = rng.uniform(0.16, 0.28)
    sign = sign.filter(ImageFilter.GaussianBlur(rng.uniform(2.5, 4.5)))
    sign = sign.resize((max(round(sign.width * scale), 4), max(round(sign.height * scale), 4)))
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, rng.uniform(2, 10), (sign.height, sign.width, 1))
    worn = io.BytesIO()
    Image.fromarray((np.asarray(sign) + noise).clip(0, 255).astype(np.uint8)).save(
        worn, "JPEG", quality=rng.randint(30, 80)
    )
    return Image.open(worn).convert("RGB")
