"""Reading on a GPU. Without one, the same code runs on PyTorch's CPU device."""

from contextlib import closing

import numpy as np
import onnx
import pytest
import torch

from tests.reading.pictures import lines_of, page_of
from tests.support.readings import png
from wordsight.encoders import device
from wordsight.reading import gpu
from wordsight.reading.detector import Detector, detector
from wordsight.reading.detector_network import PATH as DETECTOR
from wordsight.reading.line_pieces import Piece, without_negligible
from wordsight.reading.networks import built_in, compiled, tensor_of
from wordsight.reading.recognisers.paddle import Paddle
from wordsight.rerank.methods.beam import best_path
from wordsight.settings import Settings
from wordsight_cli.local import LocalClient

RECOGNISER = built_in("PP-OCRv6_rec_small")
LONG = "The last ferry leaves at 23:40"


def line_of(text, width):
    return np.array(page_of([text], (width + 24, 72)).crop((24, 24, width + 24, 72)))


def texts_of(recogniser, *crops):
    return [" ".join(best_path(span.lattice) for span in spans) for spans in recogniser.read(crops)]


@pytest.fixture(scope="module", autouse=True)
def any_device():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gpu, "DEVICE", "cuda" if torch.cuda.is_available() else "cpu")
        yield


@pytest.fixture
def said(capsys):
    device.say_once.cache_clear()
    return lambda: capsys.readouterr().err.splitlines()


@pytest.fixture
def passes(monkeypatch):
    """The shape of each batch that PyTorch is given."""
    shapes, forward = [], gpu.ConvertModel.forward
    monkeypatch.setattr(
        gpu.ConvertModel, "forward", lambda self, batch: shapes.append(batch.shape) or forward(self, batch)
    )
    return shapes


@pytest.fixture(scope="module")
def recogniser(any_device):
    return gpu.GpuNetwork(RECOGNISER, 48)


def test_lines_of_one_padded_width_share_a_bounded_batch_and_each_gets_what_it_gets_alone_on_the_cpu(
    recogniser, passes, monkeypatch
):
    monkeypatch.setattr(gpu, "_BATCH_WIDTH", 500)
    lines = [("Gate", 150), ("I", 8), (LONG, 610), ("XK-42B", 137), ("", 152), ("émigré", 140)]
    pieces, shipped = [Piece(line_of(*line)) for line in lines], compiled(RECOGNISER)
    for piece, found in zip(pieces, recogniser.ctc_matrices(pieces), strict=True):
        expected = without_negligible(shipped(tensor_of(piece.pixels, piece.padded_width))[0][0])
        assert found.classes.tolist() == expected.classes.tolist()
        np.testing.assert_allclose(found.probabilities, expected.probabilities, rtol=2e-3, atol=1e-9)
    assert [(count, width) for count, _, _, width in passes] == [(3, 160), (1, 160), (1, 16), (1, 624)]


@pytest.mark.parametrize("size", [(32, 32), (320, 192), (96, 416)])
def test_the_map_is_that_of_the_cpu_in_floats(size, passes):
    pixels = np.array(page_of(["Open daily", "XK-42B"], size, ink="yellow", ground="navy"))
    found, expected = detector("int8", on_gpu=True).network(pixels), detector("float").network(pixels)
    assert passes[-1] == (1, 3, *size[::-1]) and found.dtype == np.uint8
    assert np.abs(found.astype(int) - expected).max() <= 1


def test_a_page_reads_as_on_the_cpu_and_one_photo_at_the_command_line_stays_there(cli, passes, monkeypatch, tmp_path):
    lines = ["Pier 7", LONG, "No bicycles on the upper deck"]
    (photo := tmp_path / "sign.png").write_bytes(png(page_of(lines, (736, 736))))
    monkeypatch.delenv("WORDSIGHT_DEVICE", raising=False)
    monkeypatch.setenv("WORDSIGHT_PRECISION", "float")
    monkeypatch.setattr(device, "find_gpu", lambda: device.Gpu("H100", 90, 75))
    expected = cli("read", photo, "--model", "language", "--json").json
    assert not passes
    with closing(LocalClient(Settings())) as client:
        found = client.read(photo.read_bytes(), model="language")
    assert (1, 3, 736, 736) in passes and any(height == 48 and width > 400 for *_, height, width in passes)
    assert lines_of(found) == lines_of(expected) == lines
    for word, other in zip(found["words"], expected["words"], strict=True):
        assert (word["box"], word["score"]) == (other["box"], pytest.approx(other["score"], abs=2e-3))


def test_short_lines_stay_on_the_cpu_and_a_very_long_one_is_joined_from_its_pieces(passes):
    paddle = Paddle(RECOGNISER, "float", on_gpu=True)
    passes.clear()
    very_long = " ".join([LONG] * 6)
    crops = line_of("Gate", 100), line_of(very_long, 3200), line_of("Pier", 100), line_of(LONG, 560)
    assert texts_of(paddle, *crops) == ["Gate", very_long, "Pier", LONG]
    assert len(passes) == 3 and min(width for *_, width in passes) > 400


def test_weights_may_be_in_nodes_as_in_older_exports():
    assert gpu.load(built_in("ch_ppocr_mobile_v2.0_cls_mobile"), 48)


def test_a_recogniser_with_an_operation_that_the_converter_lacks_stays_on_the_cpu(tmp_path, said):
    model = onnx.load(RECOGNISER)
    model.opset_import.append(onnx.helper.make_opsetid("org.openvinotoolkit", 1))
    result, model.graph.node[-1].output[0] = model.graph.output[0].name, "first"
    # This Swish halves its input. Its `beta` is an input, which ONNX's own does not take.
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(0), "beta"))
    model.graph.node.append(onnx.helper.make_node("Swish", ["first", "beta"], ["half"], domain="org.openvinotoolkit"))
    model.graph.node.append(onnx.helper.make_node("Add", ["half", "half"], [result]))
    onnx.save(model, path := tmp_path / "mine.onnx")
    for precision in ("float", "int8"):
        assert texts_of(Paddle(path, precision, on_gpu=True), line_of(LONG, 560)) == [LONG]
    (line,) = said()
    assert line.startswith("wordsight: using the CPU for mine.onnx, since it failed its check on the GPU")


@pytest.mark.parametrize(
    "spoil",
    [lambda batch: batch.bfloat16().float(), lambda batch: batch + batch.flip(0) / 100, lambda batch: batch * np.nan],
    ids=["rounded", "batch mates", "not a number"],
)
def test_networks_whose_results_differ_stay_on_the_cpu(spoil, monkeypatch, said):
    forward = gpu.ConvertModel.forward
    monkeypatch.setattr(gpu.ConvertModel, "forward", lambda self, batch: forward(self, spoil(batch)))
    pixels = np.array(page_of(["Open daily"], (256, 96)))
    assert gpu.load(RECOGNISER, 48) is None
    assert np.array_equal(Detector("float", on_gpu=True).network(pixels), detector("float").network(pixels))
    assert [line.endswith("its results there differ") for line in said()] == [True, True]


def test_while_the_card_is_full_the_cpu_gives_the_same_results(recogniser, monkeypatch, said):
    def fail(*_):
        raise torch.OutOfMemoryError

    pieces = [Piece(line_of("Gate", 100)), Piece(line_of("Pier", 100)), Piece(line_of("7", 30))]
    expected = recogniser.ctc_matrices(pieces)
    monkeypatch.setattr(gpu.ConvertModel, "forward", fail)
    for found, other in zip(recogniser.ctc_matrices(pieces), expected, strict=True):
        assert found.classes.tolist() == other.classes.tolist()
        np.testing.assert_allclose(found.probabilities, other.probabilities, rtol=2e-3, atol=1e-9)
    assert said() == [f"wordsight: using the CPU where {RECOGNISER.name} fails on the GPU (OutOfMemoryError)"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_card_the_largest_passes_run_there_within_two_gigabytes(recogniser, said):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    gpu.GpuNetwork(DETECTOR, 64).text_map(np.array(page_of([LONG], (2016, 1184))))
    recogniser.ctc_matrices([Piece(line_of(LONG, 2800))] * 40)
    assert 100e6 < torch.cuda.max_memory_allocated() - before < 2e9
    assert not said()
