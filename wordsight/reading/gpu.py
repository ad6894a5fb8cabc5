"""The detector and PaddleOCR's recognisers on a GPU, in PyTorch and in fp32.

A network goes there only if it reproduces OpenVINO's results as it loads. A pass that fails there is done on the CPU.
"""

import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx2pytorch import ConvertModel

from wordsight.encoders.arrays import Array, Floats
from wordsight.encoders.device import say_once
from wordsight.reading.line_pieces import NEGLIGIBLE, CtcMatrix, Piece, without_negligible
from wordsight.reading.networks import Pixels, compiled, tensor_of
from wordsight.store.sql import batched
from wordsight.turns import give_way

DEVICE = "cuda"
_BATCH_WIDTH = 16_384
"""Of a batch's lines together, in pixels. Their CTC matrices then take 150 MB."""
_SAMPLE_WIDTHS, _SAMPLE_TEXTS = (160, 288), ("Gate 42", "open daily")
_RELATIVE_ERROR, _ABSOLUTE_ERROR = 0.005, 1e-5

# cuDNN would round its inputs to 10 bits, and re-ranking weighs small probabilities.
torch.backends.cudnn.allow_tf32 = False
# It warns of what might differ from ONNX, and here that is checked.
warnings.filterwarnings("ignore", module="onnx2pytorch")

Forward = Callable[[torch.Tensor], torch.Tensor]

_one_pass = threading.Lock()
"""Bounds the memory that all the reading networks of a process take on the card."""


class GpuNetwork:
    def __init__(self, path: Path, sample_height: int) -> None:
        self._module = ConvertModel(_with_weights_as_initialisers(onnx.load(path))).eval().to(DEVICE)
        self._name, self._reference = path.name, compiled(path)
        for width in _SAMPLE_WIDTHS:
            sample = torch.from_numpy(_sample(sample_height, width))
            with _one_pass, torch.inference_mode():
                found = self._module(sample.to(DEVICE)).cpu()
            expected = self._on_cpu(sample)
            if found.shape != expected.shape or not found.allclose(expected, _RELATIVE_ERROR, _ABSOLUTE_ERROR):
                raise ValueError("its results there differ")

    def text_map(self, pixels: Pixels) -> NDArray[np.uint8]:
        """Of the detector. Bytes go to the card, and bytes come back."""

        def levels(forward: Forward, page: torch.Tensor) -> list[torch.Tensor]:
            probabilities = forward(page.permute(2, 0, 1).contiguous()[None] / 127.5 - 1)
            return [(255 * probabilities[0, 0]).round().byte()]

        return self._run(levels, np.ascontiguousarray(pixels))[0]

    def ctc_matrices(self, pieces: Sequence[Piece]) -> list[CtcMatrix]:
        """Of a recogniser. The network sees a piece's padding, so only those of one padded width share a batch."""
        by_width = defaultdict(list)
        for at, piece in enumerate(pieces):
            by_width[piece.padded_width].append(at)
        found = {}
        for width, alike in by_width.items():
            for batch in batched(alike, max(_BATCH_WIDTH // width, 1)):
                give_way()
                lines = np.concatenate([tensor_of(pieces[at].pixels, width) for at in batch])
                matrices, classes = self._run(_likely_columns, lines)
                for at, (probabilities, columns) in zip(batch, map(without_negligible, matrices), strict=True):
                    found[at] = CtcMatrix(probabilities, classes[columns])
        return [found[at] for at in range(len(pieces))]

    def _run(self, work: Callable[[Forward, torch.Tensor], list[torch.Tensor]], inputs: Array) -> list[Array]:
        with _one_pass, torch.inference_mode():
            try:
                return [output.cpu().numpy() for output in work(self._module, torch.from_numpy(inputs).to(DEVICE))]
            except RuntimeError as error:  # As a rule, other programs have filled the card.
                say_once(f"wordsight: using the CPU where {self._name} fails on the GPU ({type(error).__name__})")
            return [output.numpy() for output in work(self._on_cpu, torch.from_numpy(inputs))]

    def _on_cpu(self, batch: torch.Tensor) -> torch.Tensor:
        outputs = [self._reference(row[None])[0] for row in batch.numpy()]
        self._reference.release_memory()
        return torch.from_numpy(np.concatenate(outputs))


def load(path: Path, sample_height: int) -> GpuNetwork | None:
    """None if the network is to stay on the CPU."""
    try:
        return GpuNetwork(path, sample_height)
    except Exception as error:  # The converter has no error of its own for a network that it cannot run.
        reason = str(error).partition("\n")[0] or type(error).__name__
        say_once(f"wordsight: using the CPU for {path.name}, since it failed its check on the GPU: {reason}")
        return None


def _likely_columns(forward: Forward, lines: torch.Tensor) -> list[torch.Tensor]:
    """[lines, frames, classes] and those classes: of 18,000, only the few that matter to some line leave the card."""
    probabilities = forward(lines)
    is_kept = probabilities.amax((0, 1)) > NEGLIGIBLE
    is_kept[0] = True
    classes = is_kept.nonzero()[:, 0]
    return [probabilities[:, :, classes], classes]


def _with_weights_as_initialisers(model: onnx.ModelProto) -> onnx.ModelProto:
    """PaddleOCR's older exports hold their weights in nodes, where the converter does not look for them."""
    for node in list(model.graph.node):
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            node.attribute[0].t.name = node.output[0]
            model.graph.initializer.append(node.attribute[0].t)
            model.graph.node.remove(node)
    return model


def _sample(height: int, width: int) -> Floats:
    """A batch of lines of text."""
    pictures = [np.full((height, width, 3), 230, np.uint8) for _ in _SAMPLE_TEXTS]
    for picture, text in zip(pictures, _SAMPLE_TEXTS, strict=True):
        cv2.putText(picture, text, (8, 2 * height // 3), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (90, 20, 0), 2)
    return np.concatenate([tensor_of(picture) for picture in pictures])
