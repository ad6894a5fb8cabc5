"""Image files, checked and turned into upright RGB pixels."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import pillow_heif
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from wordsight.errors import BadImage, TooLarge
from wordsight.settings import Settings

pillow_heif.register_heif_opener()

# Pillow knows many more, and some of them (EPS) run an outside program on the file.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF")

Ground = Callable[[Image.Image], int]
"""Chooses the grey, from 0 to 255, to lay an RGBA image on."""

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class ImageInfo(NamedTuple):
    """The size is that of the upright image."""

    width: int
    height: int
    media_type: str


def probe(data: bytes, settings: Settings) -> ImageInfo:
    """Prove that the whole file decodes, producing as few pixels as its format allows."""
    with _opened(data, settings) as image:
        width, height = image.size
        _reduce(image, "L", 1)
        image.load()
        if _orientation(image) >= 5:
            width, height = height, width
        return ImageInfo(width, height, Image.MIME["JPEG" if image.format == "MPO" else str(image.format)])


def count_pages(data: bytes, settings: Settings, *, most: int) -> int:
    """Only a TIFF has pages: the frames of other formats are an animation, or variants of one picture."""
    with _opened(data, settings) as image:
        return sum(1 for _ in islice(ImageSequence.Iterator(image), most)) if image.format == "TIFF" else 1


def decode(
    data: bytes, settings: Settings, *, min_side: int | None = None, page: int = 0, ground: Ground | None = None
) -> Image.Image:
    """Upright RGB, on white unless `ground` says. With `min_side`, a JPEG may come reduced, with no side below it."""
    with _opened(data, settings, page) as image:
        if min_side:
            _reduce(image, "RGB", min_side)
        image.load()
        turn = _TURNS.get(_orientation(image))
        pixels = _rgb(image, ground)
        return pixels if turn is None else pixels.transpose(turn)


def check_size(size: int, settings: Settings) -> None:
    """Refuse an image file by its length, so that callers can ask before they read it."""
    if size > settings.max_image_mb << 20:
        raise TooLarge(f"the image is larger than {settings.max_image_mb} MB (WORDSIGHT_MAX_IMAGE_MB)")


@contextmanager
def _opened(data: bytes, settings: Settings, page: int = 0) -> Iterator[Image.Image]:
    check_size(len(data), settings)
    if not data:
        raise BadImage("not an image: the file is empty")
    # Some decoders allocate while they read the header, and only Pillow's own limit guards those.
    Image.MAX_IMAGE_PIXELS = limit = settings.max_image_megapixels * 1_000_000
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if page:
            image.seek(page)
        if image.width * image.height > limit:
            raise Image.DecompressionBombError
        yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise TooLarge(
            f"the image has more than {settings.max_image_megapixels} megapixels (WORDSIGHT_MAX_IMAGE_MEGAPIXELS)"
        ) from None
    except UnidentifiedImageError:
        raise BadImage(f"not an image: expected one of {', '.join(FORMATS)}") from None
    except Exception as error:  # Decoders raise nearly every built-in error on damaged files.
        raise BadImage(f"damaged image: {error}") from None


def _reduce(image: Image.Image, mode: str, side: int) -> None:
    # A HEIF draft is the embedded thumbnail, which says nothing about the picture itself.
    if image.format in ("JPEG", "MPO"):
        image.draft(mode, (side, side))


def _orientation(image: Image.Image) -> int:
    """Ask only after loading: the TIFF decoder turns the image itself, and then drops the tag."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Damaged metadata does not spoil the pixels.
        return 1
    return int(orientation) if orientation in _TURNS else 1


def _rgb(image: Image.Image, ground: Ground | None) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = _eight_bit(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        grey = ground(image) if ground else 255
        image = Image.alpha_composite(Image.new("RGBA", image.size, (grey, grey, grey)), image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep grey, which `convert` would clip to white."""
    import numpy as np

    values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
    peak = float(values.max())
    # Only 16-bit files state their range. The others get the smallest usual one that holds their values.
    top = 65_536 if image.mode.startswith("I;16") else next((top for top in (1, 256, 65_536) if peak <= top), peak)
    grey = Image.fromarray((values * (256 / top)).clip(0, 255).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey
