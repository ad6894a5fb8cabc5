"""Image files, checked and turned into upright RGB pixels."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from typing import Any, NamedTuple

import pillow_heif
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from wordsight.errors import BadImage, TooLarge, Unavailable, WordsightError
from wordsight.formats.colour import Ground, is_rgb, to_rgb
from wordsight.formats.jpeg import without_scan
from wordsight.formats.memory import room_for
from wordsight.settings import Settings

pillow_heif.register_heif_opener()

# Pillow knows many more, and some of them (EPS) run an outside program on the file.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "HEIF")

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
    check_size(len(data), settings)
    with ExitStack() as held, _opened(without_scan(data), settings) as image:
        size = image.size
        _load(image, held, settings, "L", 1)
        return _info(image, *size)


def _info(image: Image.Image, width: int, height: int) -> ImageInfo:
    """Of a loaded image, given the size that it had before a draft reduced it."""
    if _orientation(image) >= 5:
        width, height = height, width
    return ImageInfo(width, height, Image.MIME["JPEG" if image.format == "MPO" else str(image.format)])


def count_pages(data: bytes, settings: Settings, *, most: int) -> int:
    """Only a TIFF has pages: the frames of other formats are an animation, or variants of one picture."""
    with _opened(data, settings) as image:
        return sum(1 for _ in islice(ImageSequence.Iterator(image), most)) if image.format == "TIFF" else 1


@contextmanager
def decoded(
    data: bytes, settings: Settings, *, min_side: int | None = None, page: int = 0, ground: Ground | None = None
) -> Iterator[Image.Image]:
    """Upright RGB, on white unless `ground` says. It counts against the bound on memory until the block ends.

    With `min_side`, a JPEG may come reduced, with no side below it, and an image too large to convert comes halved.
    """
    with decoded_with_info(data, settings, min_side=min_side, page=page, ground=ground) as (image, _):
        yield image


@contextmanager
def decoded_with_info(
    data: bytes, settings: Settings, *, min_side: int | None = None, page: int = 0, ground: Ground | None = None
) -> Iterator[tuple[Image.Image, ImageInfo]]:
    """What `decoded` and `probe` give, from one decode."""
    with ExitStack() as held:
        with _opened(data, settings, page) as image:
            size = image.size
            _load(image, held, settings, "RGB", min_side)
            info = _info(image, *size)
            turn = _TURNS.get(_orientation(image))
            # Converting or turning it holds two copies for a while.
            shrink = 1 if is_rgb(image) and turn is None else _shrink_to_fit(image, settings, min_side)
            if shrink > 1 or not is_rgb(image):
                with closing(image):
                    image = to_rgb(image, ground, shrink)
            if turn is not None:
                with closing(image):
                    image = image.transpose(turn)
        yield held.enter_context(closing(image)), info


def _load(image: Image.Image, held: ExitStack, settings: Settings, mode: str, min_side: int | None) -> None:
    """Decode it once there is room, which `held` keeps."""
    # Decoders and resampling also keep tables and buffers as long as a side.
    working = image.width * image.height * _working_bytes(image) + 64 * (image.width + image.height)
    # A HEIF draft is the embedded thumbnail, which says nothing about the picture itself.
    if min_side and isinstance(image, JpegImageFile):
        image.draft(mode, (min_side, min_side))
        image.decodermaxblock = 1 << 20  # After each block, the decoder waits for the interpreter's lock.
    _check_memory(needed := int(working) + _pixel_bytes(image), settings)
    held.enter_context(room_for(max(needed, 8 * image.width * image.height), settings))
    held.enter_context(closing(image))
    image.load()


def _working_bytes(image: Any) -> float:
    """What its decoder takes for each pixel, beside the image itself."""
    if image.format in ("JPEG", "MPO") and image.info.get("progressive"):
        blocks = [across * down for _, across, down, _ in image.layer]
        return float(2 * sum(blocks) / max(blocks))
    if image.format == "TIFF":
        strips = image.tag_v2.get(ExifTags.Base.StripOffsets) or image.tag_v2.get(ExifTags.Base.TileOffsets) or [0]
        bits = sum(image.tag_v2.get(ExifTags.Base.BitsPerSample, (1,)))
        return 0 if image.info.get("compression") == "raw" else float(bits / 8 / len(strips))
    with_alpha = 2 if image.has_transparency_data else 0
    return {"WEBP": 12, "AVIF": 8 + with_alpha, "HEIF": 4 + with_alpha}.get(image.format, 0)


def _pixel_bytes(image: Image.Image) -> int:
    return image.width * image.height * {"1": 1, "L": 1, "P": 1, "I;16": 2}.get(image.mode, 4)


def _shrink_to_fit(image: Image.Image, settings: Settings, min_side: int | None) -> int:
    needed = _pixel_bytes(image) + 4 * image.width * image.height
    if min_side and needed > settings.max_decode_mb << 20:
        return 2
    _check_memory(needed, settings)
    return 1


def _check_memory(needed: int, settings: Settings) -> None:
    if needed > settings.max_decode_mb << 20:
        raise TooLarge(
            f"the image takes {needed >> 20:,} MB to decode, over {settings.max_decode_mb:,} (WORDSIGHT_MAX_DECODE_MB)"
        )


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
    except WordsightError:
        raise
    except MemoryError:
        raise Unavailable("There is not enough memory to decode the image now. Try again shortly.") from None
    except UnidentifiedImageError:
        raise BadImage(f"not an image: expected one of {', '.join(FORMATS)}") from None
    except Exception as error:  # Decoders raise nearly every built-in error on damaged files.
        raise BadImage(f"damaged image: {error}") from None


def _orientation(image: Image.Image) -> int:
    """Ask only after loading: the TIFF decoder turns the image itself, and then drops the tag."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Damaged metadata does not spoil the pixels.
        return 1
    return int(orientation) if orientation in _TURNS else 1
