"""The CUDA path. On a machine without a GPU, the same code runs on the processor's emulated fp16."""

import numpy as np
import pytest

from wordsight.encoders import device
from wordsight.encoders.weights import model_folder


@pytest.fixture
def gpu_engines(monkeypatch):
    """Wordsight finds a GPU. Gives the engines that it has run there."""
    import torch

    from wordsight.encoders import cuda

    used = []

    class Engine(cuda.TorchEngine):
        def __init__(self, module, device):
            super().__init__(module, device if torch.cuda.is_available() else "cpu")

        def __call__(self, *inputs):
            used.append(self)
            return super().__call__(*inputs)

    monkeypatch.delenv("WORDSIGHT_DEVICE", raising=False)
    monkeypatch.setattr(device, "find_gpu", lambda: device.Gpu("H100", 90, 75))
    monkeypatch.setattr(cuda, "TorchEngine", Engine)
    return used


def test_vectors_survive_half_precision(settings, cosines, gpu_engines):
    import torch

    from wordsight.encoders.cuda import TorchEngine
    from wordsight.encoders.graphs.build import build

    graph = build("timm_image", model_folder(settings.extractors["small"], settings))
    pixels = graph.sample[0][:, 80:144, 80:144].copy()
    expected = graph.module(torch.from_numpy(pixels))[0].numpy()
    found = TorchEngine(graph.module, "cuda")(pixels)[0]
    assert found.dtype == np.float32
    assert cosines(found, expected).min() > 0.999


def test_one_pair_stays_on_the_processor_and_a_file_gets_the_same_score_on_the_gpu(gpu_engines, cli, tmp_path):
    pair = "A dog runs on the beach.", "Un perro juega."
    alone = cli("similarity", *pair, "--json").json
    assert not gpu_engines
    (file := tmp_path / "pairs.tsv").write_text("\t".join(pair))
    (in_file,) = cli("similarity", "--file", file, "--json").lines
    assert gpu_engines
    assert in_file["score"] == pytest.approx(alone["score"], abs=0.005)
