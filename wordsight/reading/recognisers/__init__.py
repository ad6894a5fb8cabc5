"""Recognisers, which read one line of text. Each engine is a module here with the two functions of `Engine`."""

from collections.abc import Sequence
from importlib import import_module
from typing import Protocol, cast

from wordsight.encoders.cache import once
from wordsight.encoders.device import uses_cuda
from wordsight.encoders.int8.plans import Precision
from wordsight.errors import BadInput, Conflict
from wordsight.reading.methods.lines import Span
from wordsight.reading.networks import Pixels
from wordsight.reading.schemas import ReadSpec, RecogniserId
from wordsight.reading.scripts import script_name, tesseract_pack
from wordsight.settings import Settings

ENGINES = ("paddle", "tesseract")
"""A language goes to the first that reads it."""


class Recogniser(Protocol):
    def read(self, crops: Sequence[Pixels]) -> list[list[Span]]:
        """The words of each upright line. Several threads may call it at once."""


class Engine(Protocol):
    """Web processes call `identify`, so a module imports its model library in `load`."""

    def identify(self, lang: str, settings: Settings) -> tuple[str, str] | None:
        """The name and digest of its recogniser for a language, if it has one."""

    def load(self, lang: str, settings: Settings, precision: Precision) -> Recogniser: ...


def _engine(name: str) -> Engine:
    return cast(Engine, import_module(f"{__name__}.{name}"))


def identify(lang: str, settings: Settings) -> RecogniserId:
    for engine in ENGINES:
        if found := _engine(engine).identify(lang, settings):
            return RecogniserId(engine=engine, name=found[0], digest=found[1])
    package = f"tesseract-ocr-{tesseract_pack(lang).replace('_', '-')}"
    raise BadInput(
        f"lang: the built-in recogniser lacks the {script_name(lang)} letters of {lang!r}. Install Tesseract with that "
        f"language (on Debian: apt-get install tesseract-ocr {package}), or name a PaddleOCR recogniser for it: "
        f"WORDSIGHT_RECOGNISERS={lang}=FILE.onnx."
    )


def load(spec: ReadSpec, settings: Settings) -> Recogniser:
    """Results are kept under the spec, so no other recogniser may stand in for its own."""
    wanted, lang = spec.recogniser, spec.lang
    if (found := identify(lang, settings)) != wanted:
        raise Conflict(
            f"{lang!r} was to be read by {wanted.name} ({wanted.digest}), but this process has {found.name} "
            f"({found.digest}). Give every server and worker the same recognisers."
        )
    key = ("recogniser", found.engine, found.digest, spec.precision, uses_cuda(settings))
    return once(key, lambda: _engine(found.engine).load(lang, settings, spec.precision))
