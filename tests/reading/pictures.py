"""Pages of text for the reading tests."""

import io
import subprocess
from importlib.resources import files
from itertools import groupby

from PIL import Image, ImageDraw, ImageFont

from tests.support.servers import require

DEJAVU = str(files("matplotlib") / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf")


def page_of(lines, size=(736, 736), *, ink="black", ground="white", mode="RGB", points=32, step=60):
    page = Image.new(mode, size, ground)
    for row, line in enumerate(lines):
        ImageDraw.Draw(page).text((30, 30 + row * step), line, ink, ImageFont.truetype(DEJAVU, points))
    return page


def japanese_font(points):
    path = subprocess.check_output([require("fc-match"), "--format=%{file}", "VL Gothic:lang=ja"], text=True)
    return ImageFont.truetype(path, points)


def saved(pages, format, **options):
    pages[0].save(file := io.BytesIO(), format, save_all=True, append_images=pages[1:], **options)
    return file.getvalue()


def lines_of(reply):
    return [" ".join(word["text"] for word in line) for _, line in groupby(reply["words"], lambda word: word["line"])]
