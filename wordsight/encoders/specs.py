"""What a feature is: everything that decides its value, and so its version."""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from wordsight.encoders.weights import revision
from wordsight.errors import BadInput
from wordsight.formats.words import read_labels
from wordsight.settings import Settings

Method = Literal["timm", "objects", "siglip", "places", "caption"]
Output = Literal["vector", "labels", "text"]

_METHODS: dict[str, Method] = {
    "resnet50": "timm",
    "vgg16": "timm",
    "siglip2": "siglip",
    "objects": "objects",
    "places": "places",
    "caption": "caption",
}
_OUTPUTS: dict[Method, Output] = {
    "timm": "vector",
    "siglip": "vector",
    "objects": "labels",
    "places": "labels",
    "caption": "text",
}
_PROMPTS: dict[Method, str] = {
    "places": "a photo of a place: {}.",
    "caption": "What is the scene in this photo? Answer in one short sentence.",
}
_BUILT_IN_PLACES = Path(__file__).with_name("places.txt")


class ExtractorSpec(BaseModel):
    """Self-contained, so that any worker computes the same values from it whatever its own settings are."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    name: str
    method: Method
    model: str
    revision: str
    """Fixes the weights and the model's own resizing, cropping and normalisation."""
    preprocessing: int = 1
    """Raised when a change to our own decoding or scoring changes values."""
    prompt: str | None = None
    vocabulary: tuple[str, ...] = ()

    @cached_property
    def version(self) -> str:
        """A short digest. The revision identifies the weights, so moving a model's folder keeps the version."""
        return hashlib.sha256(self.model_dump_json(exclude={"model"}).encode()).hexdigest()[:12]

    @property
    def output(self) -> Output:
        return _OUTPUTS[self.method]


def feature_names(settings: Settings) -> list[str]:
    return list(_METHODS | settings.extractors)


def configured(name: str, settings: Settings) -> ExtractorSpec:
    """The version of a feature that these settings ask for."""
    models = {
        "resnet50": "timm/resnet50.a1_in1k",
        "vgg16": "timm/vgg16.tv_in1k",
        "siglip2": settings.siglip_model,
        "caption": settings.caption_model,
    } | settings.extractors
    models = {"objects": models["resnet50"], "places": models["siglip2"]} | models
    if name not in models:
        raise BadInput(f"unknown feature {name!r}; choose from {', '.join(feature_names(settings))}")
    method = _METHODS.get(name, "timm")
    return ExtractorSpec(
        name=name,
        method=method,
        model=models[name],
        revision=revision(models[name], settings),
        prompt=_PROMPTS.get(method),
        vocabulary=_places(settings.places_file or _BUILT_IN_PLACES) if method == "places" else (),
    )


def _places(path: Path) -> tuple[str, ...]:
    if not path.is_file():
        raise BadInput(f"WORDSIGHT_PLACES_FILE: {path} is not a file")
    return _labels_as_of(path, path.stat().st_mtime_ns, path.stat().st_size)


@lru_cache(maxsize=4)
def _labels_as_of(path: Path, *_state: int) -> tuple[str, ...]:
    labels = tuple(dict.fromkeys(read_labels(path)))
    if not labels:
        raise BadInput(f"{path} holds no labels")
    return labels
