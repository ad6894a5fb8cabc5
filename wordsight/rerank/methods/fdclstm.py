"""FDCLSTM: how related a word is to a picture's context (Sabir, Moreno-Noguer and Padró, 2019)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from wordsight.rerank.methods.counts import OVERLAP_SIZE

CONTEXT_TOKENS = 30
_KERNELS = (3, 3, 5, 8)
_FILTERS = 100
_MAPS = _FILTERS * len(_KERNELS)
_STATES = 64
_HIDDEN = 200
_OVERLAP_UNITS = 32


class Tokens(NamedTuple):
    """Padded on the right, to the longest in the batch."""

    pretrained: Tensor
    """[n, t, d]"""
    numbers: Tensor
    """[n, t]: in the trainable vocabulary, or 0."""
    mask: Tensor
    """[n, t]"""


class Channel(nn.Module):
    """One side: embeddings, four convolutions without pooling, and from them a flat branch and an LSTM."""

    def __init__(self, vocabulary: int, dim: int, length: int, attention: bool) -> None:
        super().__init__()
        # An embedding is its pretrained vector plus this, so a word never seen in training still has one.
        self.change = nn.Embedding(vocabulary + 1, dim, padding_idx=0)
        nn.init.zeros_(self.change.weight)
        self.convolutions = nn.ModuleList(nn.Conv1d(dim, _FILTERS, kernel) for kernel in _KERNELS)
        self.norm = nn.BatchNorm1d(_MAPS) if attention else nn.Identity()
        self.lstm = nn.LSTM(_MAPS, _STATES, batch_first=True)
        scorer = nn.Sequential(nn.Linear(_STATES, _STATES, bias=False), nn.Tanh(), nn.Linear(_STATES, 1, bias=False))
        self.attention = scorer if attention else None
        # This side's part of the joint layer, applied here so that a context is computed once for all its words.
        self.flat = nn.Linear(length * _MAPS, _HIDDEN, bias=False)
        nn.init.zeros_(self.flat.weight)  # Positions that no training context reaches then add nothing.
        self.recurrent = nn.Linear(_STATES, _HIDDEN, bias=False)

    def forward(self, tokens: Tokens) -> Tensor:
        """[n, hidden]. The result does not depend on how far the batch is padded."""
        mask = tokens.mask
        embedded = (tokens.pretrained + self.change(tokens.numbers)) * mask[..., None]
        convolved = torch.cat([_masked(layer, embedded, mask) for layer in self.convolutions], dim=1)
        maps = torch.zeros(*mask.shape, _MAPS)
        maps[mask] = self.norm(functional.relu(convolved))
        states, _ = self.lstm(maps)
        if self.attention is None:
            summary = states[torch.arange(len(states)), mask.sum(dim=1) - 1]
        else:
            summary = (self.attention(states).masked_fill(~mask[..., None], -torch.inf).softmax(dim=1) * states).sum(
                dim=1
            )
        flat = maps.flatten(1)
        return torch.add(functional.linear(flat, self.flat.weight[:, : flat.shape[1]]), self.recurrent(summary))


def _masked(layer: nn.Module, embedded: Tensor, mask: Tensor) -> Tensor:
    """[n, t, d] -> [tokens, filters]: a convolution centred on each real token, with no work spent on padding."""
    assert isinstance(layer, nn.Conv1d)
    (size,), reach = layer.kernel_size, mask.shape[1] - 1
    centre = (size - 1) // 2
    before, after = min(centre, reach), min(size - 1 - centre, reach)
    padded = functional.pad(embedded, (0, 0, before, after))
    starts = functional.pad(mask, (0, before + after)).flatten().nonzero()
    windows = padded.flatten(0, 1).index_select(0, (starts + torch.arange(before + 1 + after)).flatten())
    taps = layer.weight[:, :, centre - before : centre + after + 1].transpose(1, 2)
    return functional.linear(windows.view(len(starts), -1), taps.flatten(1), layer.bias)


class Fdclstm(nn.Module):
    def __init__(self, words: int, terms: int, dim: int, attention: bool) -> None:
        super().__init__()
        self.word = Channel(words, dim, 1, attention)
        self.context = Channel(terms, dim, CONTEXT_TOKENS, attention)
        self.overlap = nn.Sequential(
            nn.Linear(OVERLAP_SIZE, _OVERLAP_UNITS), nn.ReLU(), nn.Linear(_OVERLAP_UNITS, _HIDDEN)
        )
        self.first = nn.Sequential(nn.BatchNorm1d(_HIDDEN), nn.ReLU())
        self.second = nn.Sequential(nn.Linear(_HIDDEN, _HIDDEN), nn.BatchNorm1d(_HIDDEN), nn.ReLU())
        self.output = nn.Linear(_HIDDEN, 1)

    def forward(self, words: Tokens, contexts: Tokens, owners: Tensor, overlap: Tensor, kept: Tensor | None) -> Tensor:
        """The logit [n] of each word with the context `owners[i]`. `kept` [2, n, hidden] is dropout's mask."""
        hidden = self.word(words) + self.context(contexts).index_select(0, owners) + self.overlap(overlap)
        for depth, layer in enumerate((self.first, self.second)):
            hidden = layer(hidden) if kept is None else layer(hidden) * kept[depth]
        return torch.squeeze(self.output(hidden), dim=1)


def dropout_mask(pairs: int, rate: float, generator: torch.Generator) -> Tensor:
    """From a generator of the job's own, so that other threads cannot disturb a seeded run."""
    return (torch.rand(2, pairs, _HIDDEN, generator=generator) >= rate) / (1 - rate)
