import io
import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from tests.support.pictures import decode
from tests.support.web import picture
from wordsight.errors import BadImage, TooLarge
from wordsight.formats.images import probe
from wordsight_client.folders import image_files

PHOTO = Image.open(io.BytesIO(picture(1, (96, 64), "PNG"))).convert("RGB")
GREY = PHOTO.convert("L")
both = pytest.mark.parametrize("read", [probe, decode])


def save(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def distance(image, twin):
    assert (image.mode, image.size) == ("RGB", twin.size)
    return np.abs(np.asarray(image, int) - np.asarray(twin.convert("RGB"), int)).mean()


@pytest.mark.parametrize(
    ("mode", "format", "media_type"),
    [
        *[("RGB", name, f"image/{name.lower()}") for name in ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF")],
        *[("CMYK", "JPEG", "image/jpeg"), ("CMYK", "TIFF", "image/tiff"), ("RGB", "HEIF", "image/heif")],
        *[("P", "PNG", "image/png"), ("P", "GIF", "image/gif")],
    ],
)
def test_each_format_and_colour_model_gives_its_rgb_twin(limits, mode, format, media_type):
    data = save(PHOTO.quantize() if mode == "P" else PHOTO.convert(mode), format)
    assert probe(data, limits()) == (96, 64, media_type)
    assert distance(decode(data, limits()), PHOTO) < 6


@pytest.mark.parametrize(
    ("format", "dtype", "scale"),
    [("PNG", "<u2", 257), ("PNG", "<u2", 256), ("TIFF", ">u2", 257), ("TIFF", "i4", 257), ("TIFF", "f4", 1 / 255)],
)
def test_deep_grey_equals_its_eight_bit_twin(limits, format, dtype, scale):
    deep = Image.fromarray((np.asarray(GREY, float) * scale).astype(dtype))
    assert distance(decode(save(deep, format), limits()), GREY) == 0


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGBA", {}),
        ("LA", {}),
        ("P", {"transparency": 0}),
        ("RGB", {"transparency": (0, 0, 0)}),
        ("I;16", {"transparency": 0}),
    ],
)
def test_transparency_is_white(limits, mode, options):
    data = save(Image.new(mode, (4, 4)), "PNG", **options)
    assert distance(decode(data, limits()), Image.new("RGB", (4, 4), "white")) == 0


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize(("orientation", "stored"), [(2, "FLIP_LEFT_RIGHT"), (6, "ROTATE_90"), (8, "ROTATE_270")])
def test_a_turned_photo_comes_upright(limits, format, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = save(PHOTO.transpose(Image.Transpose[stored]), format, exif=exif.tobytes())
    assert probe(data, limits())[:2] == (96, 64)
    assert distance(decode(data, limits()), PHOTO) < 6


def test_damaged_metadata_does_not_spoil_the_pixels(limits):
    assert distance(decode(save(PHOTO, "PNG", exif=b"Exif\0\0nonsense"), limits()), PHOTO) == 0


def test_one_pixel_and_an_animation(limits):
    assert decode(save(Image.new("RGB", (1, 1), "red"), "PNG"), limits(), min_side=224).getpixel((0, 0)) == (255, 0, 0)
    frames = [Image.new("RGB", (4, 4), colour) for colour in ("red", "blue")]
    assert distance(decode(save(frames[0], "GIF", save_all=True, append_images=frames[1:]), limits()), frames[0]) == 0


def test_a_large_jpeg_decodes_reduced_but_never_below_the_side_asked_for(limits):
    assert decode(picture(1, (2000, 1000)), limits(), min_side=224).size == (500, 250)


@both
@pytest.mark.parametrize("format", ["JPEG", "progressive", "PNG", "WEBP", "GIF", "BMP", "HEIF", "AVIF"])
@pytest.mark.parametrize("share", [0.5, 0.95])
def test_part_of_a_file_fails(limits, read, format, share):
    data = save(PHOTO, "JPEG", progressive=True) if format == "progressive" else save(PHOTO, format)
    with pytest.raises(BadImage):
        read(data[: int(len(data) * share)], limits())


@both
@pytest.mark.parametrize("data", [b"", b"<html>", save(PHOTO, "EPS"), save(PHOTO, "PCX")], ids=range(4))
def test_other_files_are_not_images(limits, read, data):
    with pytest.raises(BadImage, match="not an image"):
        read(data, limits())


@both
@pytest.mark.parametrize("side", [16_000, 60_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_from_the_header(limits, read, side):
    data = save(GREY, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(TooLarge, match="250 megapixels"):
        read(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:], limits())


@both
def test_too_many_bytes_are_refused(limits, read):
    with pytest.raises(TooLarge, match="1 MB"):
        read(picture(1) + bytes(1 << 20), limits(max_image_mb=1))


def test_a_folder_gives_its_images_in_order_and_nothing_else(write, tmp_path):
    images = ["a/1.JPG", "a/b/2.heic", "c.png", "d.jpg/3.webp"]
    for name in [*images, ".DS_Store", "a/._1.JPG", "Thumbs.db", "notes.txt", ".git/x.png", "__MACOSX/c.png"]:
        write("", name)
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "e.jpg").symlink_to("gone")
    os.mkfifo(tmp_path / "pipe.jpg")
    assert [path.relative_to(tmp_path).as_posix() for path in image_files(tmp_path)] == [*images, "e.jpg"]
