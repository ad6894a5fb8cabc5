"""The network and its training, on random word vectors."""

import zlib

import numpy as np
import pytest
import torch

from wordsight.rerank.methods import samples
from wordsight.rerank.methods.fdclstm import _masked
from wordsight.rerank.methods.fdclstm_training import Training
from wordsight.rerank.methods.relatedness import Relatedness
from wordsight.rerank.schemas import Context

SIGNS = {"airliner": "delta", "oven": "pizza", "parking meter": "quarters", "bus": "route"}
SCENES = [samples.of_scene(Context(objects=[label]), [word], "en", 0) for label, word in SIGNS.items()]


def embed(texts):
    return {text: np.random.default_rng(zlib.crc32(text.encode())).normal(size=8).astype("f4") / 3 for text in texts}


def trained(epochs, attention=True, resume=None):
    training = Training(SCENES * 16, SCENES, embed, attention=attention, dropout=0.2, seed=3)
    if resume:
        training.resume(resume)
    while len(training.losses) < epochs:
        training.run_epoch(lambda: None)
    return training


@pytest.mark.parametrize("attention", [False, True])
def test_it_learns_what_goes_with_what_and_scores_alike_in_any_batch(attention):
    model = Relatedness.from_arrays(trained(25, attention).model.arrays(), attention=attention)
    asked = [(Context(objects=[label]), list(SIGNS.values())) for label in SIGNS]
    together = list(model.logits([*asked, (Context(places=["a b c"] * 20), ["new", ""]), (Context(), ["x"])], embed))
    assert [int(logits.argmax()) for logits in together[:4]] == [0, 1, 2, 3]
    assert model.logits(asked[:1], embed)[0] == pytest.approx(together[0], abs=1e-4)
    assert np.isfinite(np.concatenate(together)).all()


def test_a_resumed_run_ends_exactly_as_an_unbroken_one():
    unbroken, resumed = trained(4), trained(4, resume=trained(2).checkpoint())
    assert resumed.losses == unbroken.losses
    assert all(np.array_equal(array, resumed.model.arrays()[name]) for name, array in unbroken.model.arrays().items())


def test_it_stalls_two_epochs_after_its_best():
    training = trained(0)
    training.losses = [(1, 0.9), (1, 0.5), (1, 0.6)]
    assert not training.has_stalled
    training.losses.append((1, 0.7))
    assert training.has_stalled and training.best_epoch == 2


@pytest.mark.parametrize("kernel", [3, 5, 8])
@pytest.mark.parametrize("length", [1, 2, 9])
def test_the_masked_convolution_equals_the_plain_one(kernel, length):
    layer, embedded = torch.nn.Conv1d(4, 3, kernel), torch.randn(2, 4, length)
    padded = torch.nn.functional.pad(embedded, ((kernel - 1) // 2, kernel // 2))
    mask = torch.arange(length) < torch.tensor([[1], [length]])
    assert torch.allclose(_masked(layer, embedded.mT, mask), layer(padded).mT[mask], atol=1e-5)


def test_wrong_words_are_never_right_ones():
    assert samples.of_list(Context(), "Stop", ["STOP!", "step", ""]) == (Context(), ["stop"], ["step"], False)
    scene = samples.of_scene(Context(), ["cat", "Cat", "12", "?"], "en", 0)
    assert scene.right == ["12", "cat"] and scene.wrong and not set(scene.wrong) & set(scene.right)
