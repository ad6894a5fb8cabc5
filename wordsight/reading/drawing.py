"""A photo with its words boxed, and those that re-ranking changed written beside them."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from wordsight.rerank.formats.cocotext_results import overlap

_KEPT, _CHANGED, _UNREAD = "#00c853", "#ff6d00", "#9e9e9e"


def draw_words(
    photo: Image.Image, words: Sequence[Mapping[str, Any]], unread: Sequence[Mapping[str, Any]] = ()
) -> Image.Image:
    """`words` and `unread` are as `/v1/read` gives them."""
    drawn = photo.copy()
    canvas = ImageDraw.Draw(drawn)
    stroke = max(round(max(photo.size) / 600), 1)
    font = _font(max(max(photo.size) // 60, 12))
    changed = [word for word in words if word["text"] != word["recognised"]]
    for x, y, width, height in (own["box"] for own in unread):
        canvas.rectangle((x, y, x + width, y + height), outline=_UNREAD, width=stroke)
    for word in words:
        x, y, width, height = word["box"]
        canvas.rectangle((x, y, x + width, y + height), outline=_CHANGED if word in changed else _KEPT, width=stroke)
    placed: list[tuple[float, float, float, float]] = []
    for word in changed:
        x, y, _, height = word["box"]
        label = f" {word['recognised']} → {word['text']} "
        _, _, wide, high = canvas.textbbox((0, 0), label, font)
        high += 2 * stroke
        left, top = max(min(x, photo.width - wide), 0), y - high if y >= high else y + height
        while any(overlap((left, top, wide, high), other) for other in placed):
            top -= high
        placed.append((left, top, wide, high))
        canvas.rectangle((left, top, left + wide, top + high), fill=_CHANGED)
        canvas.text((left, top), label, "black", font)
    return drawn


def _font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu covers far more scripts than Pillow's own font, and is found without importing matplotlib."""
    package = find_spec("matplotlib")
    assert package and package.origin
    return ImageFont.truetype(Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf", size)
