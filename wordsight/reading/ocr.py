"""Find and recognise lines of text with the PP-OCR models inside RapidOCR's wheel.

RapidOCR's own pipeline keeps only the best reading, and pads each line to the widest of its batch.
Here each line is run alone, and its whole CTC matrix is kept.
"""

import threading
from dataclasses import dataclass
from importlib.resources import files

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image
from rapidocr.ch_ppocr_det import TextDetector
from rapidocr.ch_ppocr_det.utils import DBPostProcess
from rapidocr.utils.process_img import get_rotate_crop_image

from wordsight.encoders.arrays import Floats
from wordsight.encoders.cache import once
from wordsight.encoders.cpu import ov

Pixels = NDArray[np.uint8]

_MODELS = ("PP-OCRv6_det_small", "ch_ppocr_mobile_v2.0_cls_mobile", "PP-OCRv6_rec_small")
# RapidOCR's defaults.
_SHORT_SIDE, _LONG_SIDE = 736, 2000
_LINE_HEIGHT = 48
_MIN_CONFIDENCE = 0.5
_UPSIDE_DOWN = 0.9

_MAX_LINE_WIDTH = 8000
_PIXELS_KEPT_READY = 1_200_000
"""The detector works in 300 bytes a pixel, which it would keep for the next photo."""
_MARGIN = 32
_PIXELS_PER_FRAME = 8
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Frames:
    """A CTC matrix, cut down to the classes that have a chance."""

    probabilities: Floats
    """[time, class]"""
    alphabet: list[str]
    """The blank is first, as an empty string."""
    span: float
    """How many frames lie over the text. The rest lie over padding."""

    @property
    def confidence(self) -> float:
        """The mean probability of the characters on the best path."""
        best = self.probabilities.max(axis=1)[self.probabilities.argmax(axis=1) != 0]
        return float(best.mean()) if len(best) else 0.0


@dataclass(frozen=True)
class Line:
    """A line of text. Its corners [4, 2] run clockwise from the top left of its first letter."""

    corners: Floats
    frames: Frames


def _tensor(pixels: Pixels, width: int, height: int, padded_width: int) -> Floats:
    tensor = np.zeros((1, 3, height, padded_width), np.float32)
    tensor[0, :, :, :width] = cv2.resize(pixels, (width, height)).transpose(2, 0, 1) * np.float32(2 / 255) - 1
    return tensor


def _line_width(crop: Pixels) -> int:
    return min(max(round(_LINE_HEIGHT * crop.shape[1] / crop.shape[0]), _PIXELS_PER_FRAME), _MAX_LINE_WIDTH)


class Ocr:
    """The detector, the orientation classifier and the recogniser."""

    def __init__(self) -> None:
        core = ov.Core()
        models = [core.read_model(str(files("rapidocr") / "models" / f"{name}.onnx")) for name in _MODELS]
        self._alphabet = ["", *models[-1].get_rt_info(["framework", "character"]).astype(str).splitlines(), " "]
        # Re-ranking weighs small probabilities, so they are computed in full precision.
        options = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
        self._detector, self._classifier, self._recogniser = (
            core.compile_model(model, "CPU", options) for model in models
        )
        self._boxes = DBPostProcess(thresh=0.3, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)
        self._lock = threading.Lock()

    def read(self, image: Image) -> list[Line]:
        """The legible lines of an RGB image, from the top."""
        pixels = cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)
        with self._lock:
            lines = [self._line(pixels, corners) for corners in self._detect(pixels)]
        return [line for line in lines if line.frames.confidence >= _MIN_CONFIDENCE]

    def recognise(self, crop: Pixels) -> Frames:
        """The CTC matrix of one upright line, in BGR."""
        width = _line_width(crop)
        padded = -(-(width + _MARGIN) // _MARGIN) * _MARGIN
        matrix = self._recogniser(_tensor(crop, width, _LINE_HEIGHT, padded))[0][0]
        classes = np.union1d([0], np.flatnonzero(matrix.max(axis=0) > _NEGLIGIBLE))
        return Frames(matrix[:, classes], [self._alphabet[index] for index in classes], width / _PIXELS_PER_FRAME)

    def _detect(self, pixels: Pixels) -> list[Floats]:
        height, width = pixels.shape[:2]
        # The detector misses text that fills a strip from edge to edge, so strips get a border.
        border = max(width // 4 - height, 0) // 2 if width > 8 * height else 0
        bordered = cv2.copyMakeBorder(pixels, border, border, 0, 0, cv2.BORDER_CONSTANT) if border else pixels
        sides = bordered.shape[:2]
        scale = min(max(_SHORT_SIDE / min(sides), 1), _LONG_SIDE / max(sides))
        rows, columns = (max(round(side * scale / 32), 1) * 32 for side in sides)
        boxes, _ = self._boxes(self._detector(_tensor(bordered, columns, rows, columns))[0], sides)
        if rows * columns > _PIXELS_KEPT_READY:
            self._detector.release_memory()
        return [corners - np.array([0, border], np.float32) for corners in TextDetector.sorted_boxes(boxes)]

    def _line(self, pixels: Pixels, corners: Floats) -> Line:
        crop = get_rotate_crop_image(pixels, corners)
        across, down = (float(np.linalg.norm(corners[0] - corners[other])) for other in (1, 3))
        if down > across and crop.shape[1] > crop.shape[0]:  # a tall box, whose crop was turned on its side
            corners = np.roll(corners, -1, axis=0)
        line = Line(corners, self.recognise(crop))
        if self._classifier(_tensor(crop, min(_line_width(crop), 192), _LINE_HEIGHT, 192))[0][0, 1] < _UPSIDE_DOWN:
            return line
        # The classifier is often wrong on short words, so the recogniser has the last say.
        turned = Line(np.roll(corners, 2, axis=0), self.recognise(cv2.rotate(crop, cv2.ROTATE_180)))
        return max(line, turned, key=lambda option: option.frames.confidence)


def ocr() -> Ocr:
    """This process's recogniser."""
    return once("ocr", Ocr)
