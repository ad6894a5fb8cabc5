"""Turns texts into windows of tokens, and windows into batches that waste little on padding."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from wordsight.encoders.arrays import Array, Floats, unit
from wordsight.encoders.runtime import Network

_CPU_BATCH_TOKENS = 512
_GPU_BATCH_TOKENS = 16_384
# Starting one more batch costs about as much as this share of a full one.
_BATCH_OVERHEAD = 1 / 16


class Window(NamedTuple):
    text: int
    """Index of the text that it is part of."""
    ids: list[int]
    """With the special tokens and the prompt."""
    own: slice
    """Where in `ids` the text's own tokens are."""
    offsets: list[tuple[int, int]]
    """Their characters, counted from the start of the prompt."""


def split(network: Network, texts: Sequence[str], prompt: str = "") -> list[Window]:
    """One window for each text that fits the model, and several of about equal length for each that does not."""
    windows = []
    after = network.facts["after"]
    for index, (ids, offsets) in enumerate(network.tokenize([prompt + text for text in texts])):
        prompted = sum(end <= len(prompt) for _, end in offsets) if prompt else 0
        before = network.facts["before"] + ids[:prompted]
        length = len(ids) - prompted
        count = max(1, math.ceil(length / (network.facts["window"] - len(before) - len(after))))
        for part in range(count):
            start, stop = prompted + length * part // count, prompted + length * (part + 1) // count
            own = slice(len(before), len(before) + stop - start)
            windows.append(Window(index, before + ids[start:stop] + after, own, offsets[start:stop]))
    return windows


def batches(lengths: Sequence[int], most_tokens: int, streams: int) -> Iterator[list[int]]:
    """Indices, longest first. A batch ends when it is full, or when its padding costs more than a new one would."""
    overhead = most_tokens * _BATCH_OVERHEAD
    full = min(most_tokens, max(overhead, sum(lengths) / streams))  # A small request still uses every stream.
    batch: list[int] = []
    padding = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        width = lengths[batch[0] if batch else index]
        padding += width - lengths[index]
        if padding > overhead or len(batch) * width >= full:
            yield batch
            batch, padding = [], 0
        batch.append(index)
    if batch:
        yield batch


def run(
    network: Network, lengths: Sequence[int], inputs: Callable[[list[int]], tuple[Array, ...]]
) -> Iterator[tuple[list[int], list[Array]]]:
    """Each batch's indices and outputs. Enough batches are in flight to keep the streams busy, and no more."""
    streams = network.engine.streams
    flying: deque[tuple[list[int], Future[list[Array]]]] = deque()
    for batch in batches(lengths, _GPU_BATCH_TOKENS if network.on_gpu else _CPU_BATCH_TOKENS, streams):
        flying.append((batch, network.submit(*inputs(batch))))
        if len(flying) > 2 * streams:
            landed, outputs = flying.popleft()
            yield landed, outputs.result()
    for landed, outputs in flying:
        yield landed, outputs.result()


def pooled(windows: Sequence[Window], vectors: Floats, count: int) -> Floats:
    """Each text's unit vector: the mean over its windows."""
    if len(windows) == count:
        return unit(vectors)
    return unit(np.add.reduceat(unit(vectors), np.searchsorted([window.text for window in windows], range(count))))
