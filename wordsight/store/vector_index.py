"""Unit vectors in memory, searched by cosine: exactly while they are few, and approximately past that.

Once they are many, each is kept at a byte a dimension, beside the signs of its projections on random directions. A
search compares all the signs, which is quick, and then only the most promising vectors. Nothing is learned from the
vectors but their mean, so the index never needs rebuilding, and a condition only narrows what is compared.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, Self

import numpy as np

from wordsight.encoders.arrays import Array, Floats

SIGN_BITS = 768
SEGMENT_ROWS = 16_384
COMPARED = 16_384
"""So many vectors are compared after the signs, or one in 64 if that is more."""
_SAMPLE_STEP = 16
_SCATTERED = 0.25
"""Under this share of a segment, copying vectors together is several times quicker than reading them in place."""


class VectorIndex:
    """Not safe to use from two threads at once."""

    def __init__(self, exact_up_to: int) -> None:
        self._exact_up_to = exact_up_to
        self.ids: Array = np.empty(0, np.int64)
        """The id of the vector at each position."""
        self._segments: list[Any] = []
        """Faiss indexes, in the order of positions. The last takes additions, in half precision and without signs."""
        self._signs: Array = np.empty((0, SIGN_BITS // 8), np.uint8)
        self._mean: Floats = np.empty(0, np.float32)
        self._directions: Floats = np.empty((0, SIGN_BITS), np.float32)

    @property
    def is_approximate(self) -> bool:
        return len(self._segments) > 1

    @property
    def dimensions(self) -> int | None:
        return self._segments[0].d if self._segments else None

    @property
    def size_bytes(self) -> int:
        return int(self.ids.nbytes + self._signs.nbytes + sum(part.ntotal * part.code_size for part in self._segments))

    def add(self, ids: Array, vectors: Floats) -> None:
        self._segments = self._segments or [_exact_segment(vectors.shape[1])]
        self._segments[-1].add(vectors)
        self.ids = np.concatenate([self.ids, ids])
        if self._segments[-1].ntotal > min(self._exact_up_to, SEGMENT_ROWS if self.is_approximate else np.inf):
            self._compress_last()

    def _compress_last(self) -> None:
        last = self._segments.pop()
        if not len(self._mean):
            sample = last.reconstruct_batch(np.arange(0, last.ntotal, last.ntotal // 4096 + 1))
            self._mean, self._directions = sample.mean(axis=0), _random_directions(last.d)
        for positions in np.array_split(np.arange(last.ntotal), round(last.ntotal / SEGMENT_ROWS) or 1):
            vectors = last.reconstruct_batch(positions)
            self._segments.append(_compressed_segment(vectors))
            self._signs = np.concatenate(
                [self._signs, np.packbits((vectors - self._mean) @ self._directions > 0, axis=1)]
            )
        self._segments.append(_exact_segment(last.d))

    def keep(self, kept: Array) -> None:
        """Remove the vectors at the positions where `kept` is false."""
        for segment, span in list(self._spans()):
            segment.remove_ids(np.flatnonzero(~kept[span]))
        self._segments = [part for part in self._segments[:-1] if part.ntotal] + self._segments[-1:]
        self.ids, self._signs = self.ids[kept], self._signs[kept[: len(self._signs)]]

    def _spans(self) -> Iterator[tuple[Any, slice]]:
        start = 0
        for segment in self._segments:
            yield segment, slice(start, start := start + segment.ntotal)

    def nearest(
        self, query: Floats, count: int, allowed: Array | None = None, compared: int | None = None
    ) -> tuple[Array, Floats]:
        """Ids and cosines, best first, of the positions where `allowed` is true. Fewer only if there are no more."""
        chosen = np.ones(len(self.ids), bool) if allowed is None else allowed.copy()
        self._narrow(chosen[: len(self._signs)], query, max(compared or max(COMPARED, len(chosen) // 64), 4 * count))
        with _one_thread():
            found = [
                _search(segment, self.ids[span], chosen[span], query, count)
                for segment, span in self._spans()
                if chosen[span].any()
            ]
        ids, scores = map(np.concatenate, zip((self.ids[:0], query[:0]), *found, strict=True))
        best = np.lexsort((ids, -scores))[:count]
        return ids[best], scores[best]

    def _narrow(self, chosen: Array, query: Floats, count: int) -> None:
        """Leave true at least `count` positions: those whose signs are most like the query's."""
        if np.count_nonzero(chosen) <= count:
            return
        # The mean adds the same to every cosine. Left in the query, it would decide most of the signs.
        along_mean = self._mean * (query @ self._mean) / max(self._mean @ self._mean, 1e-12)
        # Not by `@`, which would leave the threads of BLAS spinning on the cores that the search needs.
        signs = np.packbits(np.einsum("i,ij", query - along_mean, self._directions) > 0)
        distances = np.empty(len(chosen), np.int32)
        pointers = map(_faiss().swig_ptr, (signs, self._signs))
        with _one_thread():
            _faiss().hammings(*pointers, 1, len(chosen), SIGN_BITS // 8, _faiss().swig_ptr(distances))
        tally = np.bincount(distances[::_SAMPLE_STEP][chosen[::_SAMPLE_STEP]])
        farthest = int(np.searchsorted(tally.cumsum() * _SAMPLE_STEP, count))
        while np.count_nonzero(near := chosen & (distances <= farthest)) < count // 2:
            farthest += 4
        chosen &= near

    def to_parts(self) -> Iterator[bytes]:
        arrays = io.BytesIO()
        np.savez(arrays, ids=self.ids, mean=self._mean, directions=self._directions)
        yield arrays.getvalue()
        yield self._signs.tobytes()
        yield from (_faiss().serialize_index(segment).tobytes() for segment in self._segments)

    @classmethod
    def from_parts(cls, parts: Iterator[bytes], exact_up_to: int) -> Self:
        index, arrays = cls(exact_up_to), np.load(io.BytesIO(next(parts)))
        index.ids, index._mean, index._directions = arrays["ids"], arrays["mean"], arrays["directions"]
        index._signs = np.frombuffer(next(parts), np.uint8).reshape(-1, SIGN_BITS // 8)
        index._segments = [_faiss().deserialize_index(np.frombuffer(part, np.uint8)) for part in parts]
        return index


def _faiss() -> Any:
    """Web processes import this module and never search. Faiss's own annotations leave out its Python wrappers."""
    return import_module("faiss")


@contextmanager
def _one_thread() -> Iterator[None]:
    """Given one query, Faiss's threads only wait for each other. The setting is this thread's own."""
    before = _faiss().omp_get_max_threads()
    _faiss().omp_set_num_threads(1)
    try:
        yield
    finally:
        _faiss().omp_set_num_threads(before)


def _search(segment: Any, ids: Array, chosen: Array, query: Floats, count: int) -> tuple[Array, Floats]:
    """The ids and cosines of the nearest of a segment's chosen vectors."""
    faiss, positions = _faiss(), np.flatnonzero(chosen)
    among = None
    if len(positions) < _SCATTERED * len(chosen):
        codes = faiss.rev_swig_ptr(segment.codes.data(), segment.codes.size()).reshape(len(chosen), -1)
        gathered = faiss.IndexScalarQuantizer(segment.d, segment.sq.qtype, segment.metric_type)
        gathered.sq, gathered.is_trained = segment.sq, True
        gathered.add_sa_codes(codes.take(positions, axis=0))
        segment, ids = gathered, ids[positions]
    elif len(positions) < len(chosen):
        among = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(np.packbits(chosen, bitorder="little")))
    (scores,), (found,) = segment.search(query[None], min(count, len(positions)), params=among)
    return ids[found], 1 - scores / 2 if segment.metric_type == faiss.METRIC_L2 else scores


def _exact_segment(dimensions: int) -> Any:
    return _faiss().index_factory(dimensions, "SQfp16", _faiss().METRIC_INNER_PRODUCT)


def _compressed_segment(vectors: Floats) -> Any:
    """By squared distance, whose rounding error shrinks as two vectors draw near. An inner product's does not."""
    segment = _faiss().index_factory(vectors.shape[1], "SQ8", _faiss().METRIC_L2)
    segment.train(vectors)  # Takes each dimension's range from these same vectors, so none is clipped.
    segment.add(vectors)
    return segment


def _random_directions(dimensions: int) -> Floats:
    """[dimensions, SIGN_BITS], as orthogonal as their number allows."""
    drawn = np.random.default_rng(0).standard_normal((max(dimensions, SIGN_BITS), min(dimensions, SIGN_BITS)))
    directions = np.linalg.qr(drawn)[0].astype(np.float32)
    return directions if dimensions >= SIGN_BITS else directions.T
