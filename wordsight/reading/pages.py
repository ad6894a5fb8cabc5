"""The pages of a file, as RGB pictures for reading: a photo, each page of a TIFF, or each page of a PDF."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from PIL import Image

from wordsight.errors import BadImage, TooLarge
from wordsight.formats import images
from wordsight.formats.memory import room_for
from wordsight.settings import Settings
from wordsight_client.folders import IMAGE_SUFFIXES

READABLE_SUFFIXES = (*IMAGE_SUFFIXES, ".pdf")

_PDF_DPI = 200
_PDF_MOST_PIXELS, _PDF_LONGEST_SIDE = 16_000_000, 40_000
_GROUNDS = (255, 0, 128, 192, 64)
_LEAST_CONTRAST = 60

_pdfium_lock = threading.Lock()  # PDFium cannot be used by two threads at once.


def is_pdf(data: bytes) -> bool:
    return data[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-")


def count_pages(data: bytes, settings: Settings) -> int:
    if is_pdf(data):
        with _opened_pdf(data, settings) as document:
            count = len(document)
    else:
        count = images.count_pages(data, settings, most=settings.max_pages + 1)
    if count > settings.max_pages:
        raise TooLarge(f"the file has more than {settings.max_pages:,} pages (WORDSIGHT_MAX_PAGES)")
    return count


@contextmanager
def render_page(data: bytes, number: int, settings: Settings) -> Iterator[Image.Image]:
    """The page counts against the bound on memory until the block ends."""
    if is_pdf(data):
        with room_for(8 * _PDF_MOST_PIXELS, settings), closing(_pdf_page(data, number, settings)) as page:
            yield page
    else:
        with images.decoded(data, settings, page=number, ground=_contrasting_ground) as page:
            yield page


def _pdf_page(data: bytes, number: int, settings: Settings) -> Image.Image:
    with _opened_pdf(data, settings) as document:
        document.init_forms()  # Without this, what was typed into a form is not drawn.
        page = document[number]
        width, height = (max(side, 1) for side in page.get_size())
        most_pixels = min(_PDF_MOST_PIXELS, settings.max_image_megapixels * 1_000_000)
        scale = min(_PDF_DPI / 72, math.sqrt(most_pixels / (width * height)), _PDF_LONGEST_SIDE / max(width, height))
        with closing(page.render(scale=scale)) as bitmap:
            picture: Image.Image = bitmap.to_pil().convert("RGB")
        return picture


@contextmanager
def _opened_pdf(data: bytes, settings: Settings) -> Iterator[Any]:
    import pypdfium2

    images.check_size(len(data), settings)
    try:
        with _pdfium_lock, closing(pypdfium2.PdfDocument(data)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error)
        raise BadImage("the PDF needs a password" if locked else f"damaged PDF: {error}") from None


def _contrasting_ground(image: Image.Image) -> int:
    """The grey that hides the least of an RGBA image's visible pixels."""
    visible = np.array(image.convert("L").histogram(image.getchannel("A").point(lambda alpha: 255 * (alpha > 32))))
    return min(_GROUNDS, key=lambda grey: visible[np.abs(np.arange(256) - grey) < _LEAST_CONTRAST].sum())
