"""Image bytes to feature values, with one decode for each image and one forward pass for each backbone."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from wordsight.encoders.arrays import Array, Floats, unit
from wordsight.encoders.cache import once
from wordsight.encoders.image import ImageFeed
from wordsight.encoders.labels import Label, likeliest, zero_shot
from wordsight.encoders.pixels import Framing
from wordsight.encoders.runtime import Kind, Network, network
from wordsight.encoders.specs import ExtractorSpec, Method
from wordsight.encoders.weights import model_folder
from wordsight.errors import BadInput
from wordsight.formats.images import decode
from wordsight.settings import Settings

Value = Floats | list[Label] | str
Head = Callable[[list[Sequence[Array]]], Sequence[Value]]

_BACKBONES: dict[Method, Kind] = {
    "timm": "timm_image",
    "objects": "timm_image",
    "siglip": "siglip_image",
    "places": "siglip_image",
    "caption": "caption_image",
}
# Each thread holds one decoded picture at a time, which bounds memory for a chunk of large photos.
_DECODERS = min(os.cpu_count() or 1, 8)


def extract(
    specs: Sequence[ExtractorSpec], images: Sequence[bytes], settings: Settings
) -> list[list[Value] | BadInput]:
    """For each image, one value for each spec, or the reason why the image is unusable."""
    if not images:
        return []
    backbones = [network(_BACKBONES[spec.method], spec.model, spec.revision, settings) for spec in specs]
    heads = [_head(spec, backbone, settings) for spec, backbone in zip(specs, backbones, strict=True)]
    feeds = {backbone: ImageFeed(backbone, len(images)) for backbone in backbones}
    framings = [feed.framing for feed in feeds.values()]

    faults: list[BadInput | None] = []
    with ThreadPoolExecutor(_DECODERS, "decoder") as decoders:
        for framed in decoders.map(lambda data: _framed(data, framings, settings), images):
            faults.append(framed if isinstance(framed, BadInput) else None)
            if not isinstance(framed, BadInput):
                for feed, pixels in zip(feeds.values(), framed, strict=True):
                    feed.add(pixels)

    outputs = {backbone: feed.results() for backbone, feed in feeds.items()}
    columns = [iter(head(outputs[backbone])) for head, backbone in zip(heads, backbones, strict=True)]
    return [fault or [next(column) for column in columns] for fault in faults]


def _framed(data: bytes, framings: Sequence[Framing], settings: Settings) -> list[Array] | BadInput:
    """Models with a larger input get a decode of their own, so no value depends on what is extracted beside it."""
    try:
        decoded = {side: decode(data, settings, min_side=side) for side in {framing.min_side for framing in framings}}
    except BadInput as error:
        return type(error)(*error.args)  # Without the traceback, which holds the pixels.
    return [framing.pixels(decoded[framing.min_side]) for framing in framings]


def _head(spec: ExtractorSpec, backbone: Network, settings: Settings) -> Head:
    """From the backbone's outputs for each image to the feature's values."""
    match spec.method:
        case "timm":
            return lambda images: [outputs[0] for outputs in images]
        case "siglip":
            return lambda images: [unit(outputs[0]) for outputs in images]
        case "objects":
            if not backbone.facts["labels"]:
                raise BadInput(f"model {spec.model!r} has no named classes, so it cannot serve `objects`")
            return lambda images: [likeliest(outputs[1], backbone.facts["labels"]) for outputs in images]
        case "places":
            label = zero_shot(spec, settings)
            return lambda images: [label(outputs[0]) for outputs in images]
        case "caption":
            from wordsight.encoders.caption import Captioner

            device = "cuda" if backbone.on_gpu else "cpu"
            captioner = once(
                (spec.version, device),
                lambda: Captioner(model_folder(spec.model, settings, spec.revision), spec.prompt or "", device),
            )
            return lambda images: captioner.write([outputs[0] for outputs in images])
