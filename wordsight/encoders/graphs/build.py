"""From a model's folder to its graph."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from wordsight.encoders.extractor import extractor_modules
from wordsight.encoders.graphs.base import Graph, quietly
from wordsight.encoders.graphs.sentence import sentence
from wordsight.encoders.graphs.siglip_text import siglip_text
from wordsight.errors import BadInput


def _maker(kind: str) -> Callable[[Path], Graph]:
    """`NAME_image` is built by the `graph` function of the extractor's module NAME."""
    text_networks = {"sentence": sentence, "siglip_text": siglip_text}
    return text_networks.get(kind) or import_module(extractor_modules()[kind.removesuffix("_image")]).graph


def build(kind: str, folder: Path) -> Graph:
    """Whatever stops a library from loading the user's choice of model is reported as bad input."""
    make = _maker(kind)
    try:
        with quietly():
            return make(folder)
    except MemoryError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] if isinstance(error, BadInput) else repr(error)[:300]
        raise BadInput(f"{folder} does not load as a {kind.replace('_', ' ')} model: {reason}") from error
