"""PaddleOCR's recognisers: the PP-OCRv6 one in RapidOCR's wheel, and any that the settings name for a language.

RapidOCR's own pipeline keeps only the best reading, and pads each line to the widest of its batch.
Here a line's padding depends on its own width alone, and its whole CTC matrix is kept.
"""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from wordsight.encoders.device import uses_cuda
from wordsight.encoders.int8.plans import Precision
from wordsight.errors import BadInput
from wordsight.formats.text import read_lines
from wordsight.reading.line_pieces import CtcMatrix, Piece, joined, pieces_of, without_negligible
from wordsight.reading.methods.lines import Span, split_words
from wordsight.reading.networks import Pixels, Replicas, built_in, has_all_cores, tensor_of
from wordsight.reading.scripts import script_of
from wordsight.rerank.methods.beam import Lattice, best_path
from wordsight.settings import Settings
from wordsight.store.sql import batched
from wordsight.turns import SIDE_BY_SIDE, give_way

_BUILT_IN = "PP-OCRv6_rec_small"
_BUILT_IN_SCRIPTS = ("Latn", "Hans", "Hant", "Jpan")
_LATIN_WITH_MISSING_LETTERS = ("vi", "yo", "ig")
_USUAL_HEIGHT = 48
_SHORTEST_ON_GPU = 8
"""In line heights. One core reads a shorter line in the time that Python takes to start a pass on the card."""


def identify(lang: str, settings: Settings) -> tuple[str, str] | None:
    if (path := _network_file(lang, settings)) is None:
        return None
    try:
        files = [path, *filter(Path.exists, [path.with_suffix(".txt")])]
        return path.stem, _digest(tuple((file, file.stat().st_mtime_ns) for file in files))
    except OSError as error:
        raise BadInput(f"WORDSIGHT_RECOGNISERS: {path}: {error.strerror}") from None


def load(lang: str, settings: Settings, precision: Precision) -> "Paddle":
    path = _network_file(lang, settings)
    assert path
    return Paddle(path, precision, on_gpu=uses_cuda(settings))


def _network_file(lang: str, settings: Settings) -> Path | None:
    if named := settings.recognisers.get(lang):
        return Path(named).expanduser()
    is_covered = script_of(lang) in _BUILT_IN_SCRIPTS and lang not in _LATIN_WITH_MISSING_LETTERS
    return built_in(_BUILT_IN) if is_covered else None


@lru_cache(maxsize=32)
def _digest(files: tuple[tuple[Path, int], ...]) -> str:
    """Each file comes with the time of its last change, so that a replaced one is read again."""
    return hashlib.sha256(b"".join(path.read_bytes() for path, _ in files)).hexdigest()[:16]


class Paddle:
    def __init__(self, path: Path, precision: Precision, *, on_gpu: bool = False) -> None:
        from wordsight.encoders.cpu import ov
        from wordsight.reading.integers import to_int8

        try:
            network = ov.Core().read_model(path)
            height, classes = network.input(0).partial_shape[2], network.output(0).partial_shape[2]
        except RuntimeError:
            raise BadInput(f"WORDSIGHT_RECOGNISERS: {path} is not a PaddleOCR recogniser in ONNX format.") from None
        self._height = height.get_length() if height.is_static else _USUAL_HEIGHT
        self._alphabet = ["", *_characters(path, network), " "]
        # Some networks have no class for a space.
        if classes.is_dynamic or len(self._alphabet) - classes.get_length() not in (0, 1):
            raise BadInput(
                f"WORDSIGHT_RECOGNISERS: {path} tells {classes} classes apart, which does not suit its "
                f"{len(self._alphabet) - 2} characters. Is it a recogniser, and is the dictionary its own?"
            )
        if precision == "int8":
            to_int8(network, path)
        # One line is too little work to share between cores.
        self._network = Replicas(network)
        self._threads = ThreadPoolExecutor(SIDE_BY_SIDE, "recogniser")
        self._gpu = None
        if on_gpu:
            from wordsight.reading import gpu

            self._gpu = gpu.load(path, self._height)

    def read(self, crops: Sequence[Pixels]) -> list[list[Span]]:
        lattices = self._lattices_on_gpu(crops)
        for places in batched([at for at in range(len(crops)) if at not in lattices], 8 * SIDE_BY_SIDE):
            give_way()
            found = (self._threads.map if has_all_cores() else map)(self.lattice, [crops[at] for at in places])
            lattices.update(zip(places, found, strict=True))
        return [[_in_writing_order(span) for span in split_words(*lattices[at])] for at in range(len(crops))]

    def lattice(self, crop: Pixels) -> tuple[Lattice, float]:
        """On the CPU, a line's CTC lattice and how many of its frames lie over the text."""
        pieces = pieces_of(crop, self._height)
        return joined(pieces, map(self._ctc_matrix, pieces), self._alphabet)

    def _ctc_matrix(self, piece: Piece) -> CtcMatrix:
        with self._network.borrowed() as request:
            tensor = tensor_of(piece.pixels, piece.padded_width)
            return without_negligible(request.infer([tensor], share_inputs=True, share_outputs=True)[0][0])

    def _lattices_on_gpu(self, crops: Sequence[Pixels]) -> dict[int, tuple[Lattice, float]]:
        """Of the long lines, by their places. Where a line is read depends on that line alone."""
        if not self._gpu:
            return {}
        long = [at for at, crop in enumerate(crops) if crop.shape[1] >= _SHORTEST_ON_GPU * crop.shape[0]]
        lines = {at: pieces_of(crops[at], self._height) for at in long}
        matrices = iter(self._gpu.ctc_matrices([piece for pieces in lines.values() for piece in pieces]))
        return {at: joined(pieces, islice(matrices, len(pieces)), self._alphabet) for at, pieces in lines.items()}


def _characters(path: Path, network: Any) -> list[str]:
    """From PaddleOCR's dictionary beside the network, or else from the network, where RapidOCR's exports keep it."""
    if (dictionary := path.with_suffix(".txt")).exists():
        return [character for _, character in read_lines(dictionary)]
    if network.has_rt_info(["framework", "character"]):
        return list(network.get_rt_info(["framework", "character"]).astype(str).splitlines())
    raise BadInput(f"WORDSIGHT_RECOGNISERS: {path} does not list its characters. Save its dictionary as {dictionary}.")


def _in_writing_order(span: Span) -> Span:
    """The network reads from the left, even in Arabic."""
    from wordsight.reading.methods.order import is_right_to_left

    if not is_right_to_left(best_path(span.lattice)):
        return span
    return replace(span, lattice=Lattice(span.lattice.steps[::-1], ctc=True))
