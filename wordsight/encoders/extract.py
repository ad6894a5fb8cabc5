"""Image bytes to feature values, with one decode for each image and one forward pass for each backbone."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, cast

from wordsight.encoders.arrays import Array
from wordsight.encoders.extractor import ExtractorSpec, NetworkExtractor
from wordsight.encoders.image import ImageFeed
from wordsight.encoders.pixels import Framing
from wordsight.encoders.runtime import network
from wordsight.errors import BadInput
from wordsight.formats.images import decoded
from wordsight.settings import Settings

_DECODERS = min(os.cpu_count() or 1, 8)


def extract(specs: Sequence[ExtractorSpec], images: Sequence[bytes], settings: Settings) -> list[list[Any] | BadInput]:
    """For each image, one value for each spec of a `NetworkExtractor`, or the reason why the image is unusable."""
    if not images:
        return []
    backbones, heads = [], []
    for spec in specs:
        extractor = cast(NetworkExtractor[Any], spec.extractor)
        backbones.append(network(extractor.network, spec.model, spec.revision, settings))
        heads.append(extractor.head(spec, backbones[-1], settings))
    feeds = {backbone: ImageFeed(backbone, len(images)) for backbone in backbones}
    framings = [feed.framing for feed in feeds.values()]

    faults: list[BadInput | None] = []
    with ThreadPoolExecutor(_DECODERS, "decoder") as decoders:
        # The copy of the context tells each thread whose turn it works in.
        context = copy_context()
        for framed in decoders.map(lambda data: context.copy().run(_framed, data, framings, settings), images):
            faults.append(framed if isinstance(framed, BadInput) else None)
            if not isinstance(framed, BadInput):
                for feed, pixels in zip(feeds.values(), framed, strict=True):
                    feed.add(pixels)

    outputs = {backbone: feed.results() for backbone, feed in feeds.items()}
    columns = [iter(head(outputs[backbone])) for head, backbone in zip(heads, backbones, strict=True)]
    return [fault or [next(column) for column in columns] for fault in faults]


def _framed(data: bytes, framings: Sequence[Framing], settings: Settings) -> list[Array] | BadInput:
    """Models with a larger input get a decode of their own, so no value depends on what is extracted beside it."""
    framed: dict[int, Array] = {}
    try:
        for side in {framing.min_side for framing in framings}:
            with decoded(data, settings, min_side=side) as image:
                framed |= {at: framing.pixels(image) for at, framing in enumerate(framings) if framing.min_side == side}
    except BadInput as error:
        return type(error)(*error.args)  # Without the traceback, which holds the file.
    return [framed[at] for at in range(len(framings))]
