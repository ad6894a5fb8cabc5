"""What one of our own models is made of: encoders, and a blend of the signals that they give."""

import hashlib
from functools import cache, cached_property
from pathlib import Path

import orjson
from pydantic import BaseModel, ConfigDict

from wordsight.encoders.weights import revision
from wordsight.settings import Settings
from wordsight.similarity.methods.blend import Blend
from wordsight.similarity.methods.signals import Scale

COEFFICIENTS = Path(__file__).with_name("coefficients.json")
BUILT_IN = ("default", "accurate")


class EncoderView(BaseModel):
    """An encoder's vectors, as they are or adapted by a trained head. Views of one encoder share its forward pass."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    prefix: str
    """Put before the names of its signals."""
    encoder: str
    revision: str
    adapted: bool = False
    """Whether the vectors pass through the model's head."""
    scale: Scale | None = None
    """Measured when the encoder loads, unless it is shipped or a trained model has recorded it."""


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    views: tuple[EncoderView, ...]
    blend: Blend
    method: int = 1
    """Raised when a change to the signals changes scores."""

    @property
    def uses_images(self) -> bool:
        return "visual" in self.blend.weights

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]


def built_in(name: str, settings: Settings) -> Recipe:
    encoders = {"": settings.text_encoder}
    if name == "accurate":
        encoders = {"": settings.accurate_encoder, "small ": settings.text_encoder}
    return _built_in(name, tuple((prefix, model, revision(model, settings)) for prefix, model in encoders.items()))


@cache
def _built_in(name: str, encoders: tuple[tuple[str, str, str], ...]) -> Recipe:
    shipped = orjson.loads(COEFFICIENTS.read_bytes())
    views = (
        EncoderView(prefix=prefix, encoder=model, revision=at, scale=shipped["scales"].get(at))
        for prefix, model, at in encoders
    )
    return Recipe(views=tuple(views), blend=Blend(**shipped[name]))
