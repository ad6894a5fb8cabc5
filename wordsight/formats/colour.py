"""Pixels of any mode to RGB. Tile by tile, so that a large image is held twice at most."""

from collections.abc import Callable, Iterator
from itertools import product

from PIL import Image

Ground = Callable[[Image.Image], int]
"""Chooses the grey, from 0 to 255, to lay an RGBA image on."""

_TILE_PIXELS = 1 << 20
_GROUND_SAMPLE_SIDE = 2048


def is_rgb(image: Image.Image) -> bool:
    return image.mode == "RGB" and not image.has_transparency_data


def to_rgb(image: Image.Image, ground: Ground | None = None, shrink: int = 1) -> Image.Image:
    """A new image, on white unless `ground` says, with its sides divided by `shrink`: 1 or 2."""
    top = _top_level(image) if image.mode.startswith(("I", "F")) else None
    grey = 255
    if ground and image.has_transparency_data:
        size = min(image.width, _GROUND_SAMPLE_SIDE), min(image.height, _GROUND_SAMPLE_SIDE)
        grey = ground(_eight_bit(image.resize(size, Image.Resampling.NEAREST), top).convert("RGBA"))
    rgb = Image.new("RGB", (-(-image.width // shrink), -(-image.height // shrink)))
    for left, upper, tile in _tiles(image):
        tile = _eight_bit(tile, top)
        if tile.has_transparency_data:
            tile = Image.alpha_composite(Image.new("RGBA", tile.size, (grey, grey, grey)), tile.convert("RGBA"))
        rgb.paste(tile.convert("RGB").reduce(shrink), (left // shrink, upper // shrink))
    return rgb


def _tiles(image: Image.Image) -> Iterator[tuple[int, int, Image.Image]]:
    """Each starts at even coordinates."""
    width = min(image.width, _TILE_PIXELS // 2)
    height = _TILE_PIXELS // width // 2 * 2
    for upper, left in product(range(0, image.height, height), range(0, image.width, width)):
        yield left, upper, image.crop((left, upper, min(left + width, image.width), min(upper + height, image.height)))


def _top_level(image: Image.Image) -> float:
    """Only 16-bit files state their range. The others get the smallest usual one that holds their values."""
    import numpy as np

    if image.mode.startswith("I;16"):
        return 65_536
    peak = max(np.nan_to_num(np.asarray(tile, np.float32), posinf=0, neginf=0).max() for *_, tile in _tiles(image))
    return next((top for top in (1, 256, 65_536) if peak <= top), float(peak))


def _eight_bit(image: Image.Image, top: float | None) -> Image.Image:
    """Scale deep grey, which `convert` would clip to white."""
    if top is None:
        return image
    import numpy as np

    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    grey = Image.fromarray((values * (256 / top)).clip(0, 255).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey
