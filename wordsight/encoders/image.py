"""Pictures through an image network, in batches of the size that suits its device."""

from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np

from wordsight.encoders.arrays import Array
from wordsight.encoders.pixels import Framing
from wordsight.encoders.runtime import Network

_CPU_BATCH = 4
_GPU_BATCH = 64


class ImageFeed:
    """Starts each batch as soon as it is full, so that the network runs while later pictures decode."""

    def __init__(self, network: Network, expected: int) -> None:
        self.network = network
        self.framing = Framing(**network.facts["framing"])
        self._expected = expected
        self._waiting: list[Array] = []
        self._started: list[Future[list[Array]]] = []

    def add(self, pixels: Array) -> None:
        self._waiting.append(pixels)
        # The last batches shrink, so that the streams finish together.
        share = self._expected / self.network.engine.streams
        if len(self._waiting) >= min(_GPU_BATCH if self.network.on_gpu else _CPU_BATCH, share):
            self._start()

    def results(self) -> list[Sequence[Array]]:
        """For each picture added, its row of each of the network's outputs."""
        if self._waiting:
            self._start()
        return [rows for batch in self._started for rows in zip(*batch.result(), strict=True)]

    def _start(self) -> None:
        # A short queue keeps the streams busy, and leaves little to finish when the process is told to stop.
        queued = 2 * self.network.engine.streams
        if len(self._started) >= queued:
            self._started[-queued].result()
        self._started.append(self.network.submit(np.stack(self._waiting)))
        self._expected -= len(self._waiting)
        self._waiting = []
