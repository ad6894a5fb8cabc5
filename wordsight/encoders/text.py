"""Sentence vectors, and the vectors of tokens in context, from any sentence-transformers model."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordsight.encoders import tokens
from wordsight.encoders.arrays import Array, Floats
from wordsight.encoders.cache import once
from wordsight.encoders.runtime import Network, network
from wordsight.encoders.weights import revision
from wordsight.settings import Settings


class Encoded(NamedTuple):
    vector: Floats
    """[dim], unit length."""
    tokens: Floats
    """[t, hidden], without special tokens. t is 0 for a text that the tokenizer erases."""
    offsets: NDArray[np.int32]
    """[t, 2]: where each token starts and ends in the text, in characters."""
    ids: NDArray[np.int64]
    """[t]."""
    unknown: NDArray[np.bool_]
    """[t]: which tokens stand for characters outside the vocabulary."""


class TextEncoder:
    """A text longer than the model's window is encoded in parts, so every word counts."""

    def __init__(self, model: Network, prompt: str | None = None) -> None:
        """`prompt` is put before each text, in place of the model's own default."""
        self.network = model
        self.dim: int = model.facts["dim"]
        self._prompt: str = model.facts["prompt"] if prompt is None else prompt

    def encode(self, texts: Sequence[str]) -> Floats:
        """[n, dim], unit length."""
        windows = tokens.split(self.network, texts, self._prompt)
        vectors = np.empty((len(windows), self.dim), np.float32)
        for batch, outputs in self._run(windows):
            vectors[batch] = outputs[0]
        return tokens.pooled(windows, vectors, len(texts))

    def encode_tokens(self, texts: Sequence[str]) -> list[Encoded]:
        windows = tokens.split(self.network, texts, self._prompt)
        vectors = np.empty((len(windows), self.dim), np.float32)
        hidden: dict[int, Floats] = {}
        for batch, outputs in self._run(windows):
            vectors[batch] = outputs[0]
            hidden.update({index: rows[windows[index].own] for index, rows in zip(batch, outputs[1], strict=True)})
        parts: list[list[int]] = [[] for _ in texts]
        for index, window in enumerate(windows):
            parts[window.text].append(index)
        encoded = []
        for vector, part in zip(tokens.pooled(windows, vectors, len(texts)), parts, strict=True):
            offsets = np.array([span for index in part for span in windows[index].offsets], np.int32).reshape(-1, 2)
            if self._prompt:
                offsets = np.maximum(offsets - len(self._prompt), 0)
            ids = np.array([token for index in part for token in windows[index].ids[windows[index].own]], np.int64)
            in_context = np.concatenate([hidden.pop(index) for index in part])
            encoded.append(Encoded(vector, in_context, offsets, ids, ids == self.unknown_id))
        return encoded

    @cached_property
    def unknown_id(self) -> int:
        """The token that two rare letters of different scripts both end in, or -1 if the tokenizer tells them apart."""

        def find() -> int:
            (one, _), (other, _) = self.network.tokenize(["\U00010437", "\U00016f00"])
            return int(one[-1]) if one and one[-1:] == other[-1:] else -1

        return once(("unknown token", self.network), find)

    def _run(self, windows: Sequence[tokens.Window]) -> Iterator[tuple[list[int], list[Array]]]:
        lengths = [len(window.ids) for window in windows]

        def inputs(batch: list[int]) -> tuple[Array, Array]:
            mask = np.arange(max(1, lengths[batch[0]])) < np.array([lengths[index] for index in batch])[:, None]
            ids = np.zeros(mask.shape, np.int64)
            ids[mask] = [token for index in batch for token in windows[index].ids]
            return self.network.table[ids].astype(np.float32), mask.astype(np.int64)

        return tokens.run(self.network, lengths, inputs)


def text_encoder(model: str, settings: Settings) -> TextEncoder:
    """`model` is a hub name or a folder. It loads once for each process."""
    return TextEncoder(network("sentence", model, revision(model, settings), settings))
