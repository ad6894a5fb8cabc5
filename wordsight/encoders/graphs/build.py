"""From a model's folder to its graph."""

from pathlib import Path

from wordsight.encoders.graphs.base import Graph, quietly
from wordsight.encoders.graphs.images import caption_image, siglip_image, timm_image
from wordsight.encoders.graphs.sentence import sentence
from wordsight.encoders.graphs.siglip_text import siglip_text
from wordsight.errors import BadInput


def build(kind: str, folder: Path) -> Graph:
    """Whatever stops a library from loading the user's choice of model is reported as bad input."""
    makers = {make.__name__: make for make in (timm_image, siglip_image, caption_image, siglip_text, sentence)}
    try:
        with quietly():
            return makers[kind](folder)
    except MemoryError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] if isinstance(error, BadInput) else repr(error)[:300]
        raise BadInput(f"{folder} does not load as a {kind.replace('_', ' ')} model: {reason}") from error
