"""What the graphs of image networks share. They take bytes, and normalise them inside the graph."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from wordsight.encoders.graphs.base import Graph
from wordsight.encoders.pixels import Framing
from wordsight.samples import SAMPLES


class Normalise(nn.Module):
    """uint8 [n, height, width, 3] to float [n, 3, height, width]."""

    def __init__(self, mean: list[float], std: list[float]) -> None:
        super().__init__()
        self.mean = nn.Buffer(255 * torch.tensor(mean).view(1, -1, 1, 1))
        self.scale = nn.Buffer(1 / (255 * torch.tensor(std).view(1, -1, 1, 1)))

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - self.mean) * self.scale


def sample_photos() -> list[Image.Image]:
    return [Image.open(SAMPLES / name).convert("RGB") for name in ("astronaut.jpg", "coffee.jpg")]


def image_graph(module: nn.Module, framing: Framing, **facts: Any) -> Graph:
    sample = np.stack([framing.pixels(photo) for photo in sample_photos()])
    return Graph(module, (sample,), {"framing": asdict(framing), **facts})
