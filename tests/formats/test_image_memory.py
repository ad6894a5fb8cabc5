"""The memory that decoding takes: for one image, for a process, and for a machine."""

import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image

from tests.support.pictures import decode
from wordsight.cores import has_one_core
from wordsight.errors import TooLarge
from wordsight.formats import colour, memory
from wordsight.formats.images import decoded, probe
from wordsight.shared_memory import shared_memory

PEAK_OF_DECODING = """
import sys
from pathlib import Path
from wordsight.formats.images import decoded
from wordsight.settings import Settings

def peak():
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

import numpy
data, settings, before = Path(sys.argv[1]).read_bytes(), Settings(), peak()
with decoded(data, settings) as image:
    print((peak() - before) / image.width / image.height)
"""


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


@pytest.mark.parametrize("mode", ["RGBA", "LA", "I;16"])
def test_converting_and_turning_hold_two_copies_at_most(mode, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new(mode, (6000, 5000)).save(tmp_path / "a.png", exif=exif, compress_level=1)
    ran = subprocess.run([sys.executable, "-c", PEAK_OF_DECODING, tmp_path / "a.png"], capture_output=True, check=True)
    assert float(ran.stdout) < 9.5


@pytest.mark.parametrize("size", [(37, 23), (150, 3), (1, 99)])
@pytest.mark.parametrize(("mode", "channels", "dtype"), [("RGBA", (4,), "u1"), ("F", (), "f4"), ("I;16", (), "u2")])
def test_tiles_give_the_pixels_of_the_whole(size, mode, channels, dtype, monkeypatch):
    image = Image.fromarray((np.random.default_rng(0).random((*size[::-1], *channels)) ** 9 * 255).astype(dtype))
    whole = colour.to_rgb(image)
    monkeypatch.setattr(colour, "_TILE_PIXELS", 64)
    assert colour.to_rgb(image).tobytes() == whole.tobytes()
    assert colour.to_rgb(image, shrink=2).tobytes() == whole.reduce(2).tobytes()


@pytest.mark.parametrize(
    ("format", "size", "options"),
    [("WEBP", (400, 400), {}), ("JPEG", (900, 900), {"progressive": True}), ("PNG", (1, 40_000), {})],
)
def test_an_image_whose_decoder_takes_too_much_is_refused(limits, format, size, options):
    data = saved(Image.new("RGB", size), format, **options)
    assert probe(data, limits())[:2] == size
    for read in (probe, decode):
        with pytest.raises(TooLarge, match="WORDSIGHT_MAX_DECODE_MB"):
            read(data, limits(max_decode_mb=2))


def test_an_image_too_large_to_convert_comes_halved_or_not_at_all(limits):
    data, settings = saved(Image.new("RGBA", (601, 600))), limits(max_decode_mb=2)
    assert decode(data, settings, min_side=224).size == (301, 300)
    with pytest.raises(TooLarge, match="WORDSIGHT_MAX_DECODE_MB"):
        decode(data, settings)


@pytest.mark.parametrize("pool_bytes", [1_000_000, 3_000_000], ids=["alone on the machine", "in the process's pool"])
def test_a_large_image_waits_for_another_and_a_small_one_does_not(limits, monkeypatch, pool_bytes):
    monkeypatch.setattr(memory, "_pixels", memory.MemoryPool(pool_bytes))
    large, small, settings = saved(Image.new("RGB", (600, 600))), saved(Image.new("RGB", (99, 99))), limits()
    waits = threading.Event()
    monkeypatch.setattr(memory, "set_aside", lambda: waits.set() or ExitStack())
    with ThreadPoolExecutor(2) as pool:
        with decoded(large, settings):
            assert probe(large, settings).width == 600  # Within the room that this thread has.
            waits.clear()
            second = pool.submit(probe, large, settings)
            assert waits.wait(60)
            assert pool.submit(probe, small, settings).result(60).width == 99
            with pytest.raises(TimeoutError):
                second.result(0.3)
        assert second.result(60).width == 600


def test_a_pools_processes_together_decode_no_more_large_images_than_one_would(limits, monkeypatch):
    monkeypatch.setattr(memory, "_pixels", memory.MemoryPool(3_000_000))
    monkeypatch.setattr(memory, "_BYTES_A_CORE", 1_000_000)
    large, settings = saved(Image.new("RGB", (600, 600))), limits()
    with ThreadPoolExecutor(1, initializer=has_one_core.set, initargs=[True]) as pool:
        with shared_memory().slots.hold("pixels", 1):  # As another process would hold it.
            waiting = pool.submit(probe, large, settings)
            with pytest.raises(TimeoutError):
                waiting.result(0.3)
        assert waiting.result(60).width == 600
