"""Fits a picture to a network's input the way that the model's own preprocessing does."""

import json
import math
import zlib
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from wordsight.encoders.arrays import Array
from wordsight.encoders.resizing import resized


@dataclass(frozen=True)
class Framing:
    """The picture is scaled to the input's size divided by `kept`, and the centre is cut out."""

    width: int
    height: int
    resample: int
    mode: str = "squash"
    """timm's crop modes: `center` covers that size, `border` fits inside it, `squash` takes its shape."""
    kept: float = 1.0
    border: tuple[float, ...] = (0, 0, 0)

    @cached_property
    def key(self) -> str:
        """A short name that equal framings share."""
        return f"{zlib.crc32(json.dumps(astuple(self)).encode()):x}"

    @cached_property
    def min_side(self) -> int:
        """How far a large JPEG may shrink while it decodes. The built-in models agree, and so share a decode."""
        return max(512, math.floor(max(self.width, self.height) / self.kept))

    def pixels(self, image: Image.Image) -> Array:
        """uint8 [height, width, 3]. Only the part that is kept is resampled, whatever the picture's shape."""
        scaled_width, scaled_height = self._scaled(*image.size)
        width, height = min(self.width, scaled_width), min(self.height, scaled_height)
        left, top = round((scaled_width - width) / 2), round((scaled_height - height) / 2)
        box = (
            left * image.width / scaled_width,
            top * image.height / scaled_height,
            (left + width) * image.width / scaled_width,
            (top + height) * image.height / scaled_height,
        )
        cut = resized(image, (width, height), self.resample, box)
        if cut.size == (self.width, self.height):
            return np.asarray(cut)
        canvas = Image.new("RGB", (self.width, self.height), tuple(round(255 * level) for level in self.border))
        canvas.paste(cut, ((self.width - width) // 2, (self.height - height) // 2))
        return np.asarray(canvas)

    def _scaled(self, width: int, height: int) -> tuple[int, int]:
        goal_width, goal_height = math.floor(self.width / self.kept), math.floor(self.height / self.kept)
        if self.mode == "squash":
            return goal_width, goal_height
        if self.mode == "center" and goal_width == goal_height:
            return goal_width * width // min(width, height), goal_height * height // min(width, height)
        ratio = (max if self.mode == "border" else min)(width / goal_width, height / goal_height)
        return max(1, round(width / ratio)), max(1, round(height / ratio))
