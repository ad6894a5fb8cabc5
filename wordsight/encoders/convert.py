"""Converts one network for OpenVINO: `python -m wordsight.encoders.convert KIND MODEL_FOLDER OUT_FOLDER`.

It runs as a child process, so that PyTorch's memory and its libraries' chatter never reach the caller.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch

from wordsight.encoders.cpu import ov
from wordsight.encoders.graphs.base import Graph
from wordsight.encoders.graphs.build import build
from wordsight.encoders.vocabulary import save_vocabulary
from wordsight.errors import BadInput


class _ByteLinear(torch.nn.Module):
    """A linear layer whose weights stay in memory as bytes. Its arithmetic is still in floats."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.step = torch.nn.Buffer(layer.weight.abs().amax(1, keepdim=True).clamp_min(1e-12) / 127)
        self.levels = torch.nn.Buffer((layer.weight / self.step).round().to(torch.int8))
        self.bias = layer.bias

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.linear(rows, self.levels.float() * self.step, self.bias)


def save(graph: Graph, out: Path) -> None:
    inputs = tuple(torch.from_numpy(array) for array in graph.sample)
    with torch.no_grad():
        expected = graph.module(*inputs)[0].numpy()
        if graph.byte_weights:
            for name, layer in list(graph.module.named_modules()):
                if isinstance(layer, torch.nn.Linear):
                    graph.module.set_submodule(name, _ByteLinear(layer))
        traced = torch.jit.trace(graph.module, inputs, check_trace=False)  # type: ignore[no-untyped-call]
        free_axes = 1 if graph.table is None else 2  # The batch, and a text's length.
        signature = [
            (ov.PartialShape([-1] * min(free_axes, array.ndim) + list(array.shape[free_axes:])), ov.Type(array.dtype))
            for array in graph.sample
        ]
        model = ov.convert_model(traced, example_input=inputs, input=signature)
    ov.save_model(model, out / "model.xml", compress_to_fp16=True)
    np.savez(out / "sample.npz", *graph.sample, expected)
    (out / "facts.json").write_text(json.dumps(graph.facts))
    if graph.table is not None:
        np.save(out / "table.npy", graph.table)
        save_vocabulary(graph.tokenizer, out)


if __name__ == "__main__":
    kind, source, target = sys.argv[1:]
    try:
        save(build(kind, Path(source)), Path(target))
    except BadInput as error:
        print(f"\n{error}", file=sys.stderr)
        sys.exit(error.exit_code)
