"""The pooled output of any transformers image model that takes pictures of one size, such as DINOv2."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordsight.encoders.extractor import NetworkExtractor, model_spec
from wordsight.encoders.pixels import Framing
from wordsight.errors import BadInput

if TYPE_CHECKING:
    from torch import Tensor

    from wordsight.encoders.graphs.base import Graph

MODELS = {"dinov2": "facebook/dinov2-small"}
_LEAST_COSINE = 0.99


def graph(folder: Path) -> "Graph":
    """Pixels to the image's vector."""
    import torch
    from transformers import AutoImageProcessor, AutoModel

    from wordsight.encoders.graphs.base import SAFELY, Composed
    from wordsight.encoders.graphs.images import Normalise, image_graph, sample_photos

    model, loading = AutoModel.from_pretrained(folder, trust_remote_code=False, output_loading_info=True, **SAFELY)
    # transformers fills missing weights with random numbers. A classifier's checkpoint often has none for the pooler.
    if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        raise BadInput(f"it has no weights for {missing[0]}")
    has_pooler = not loading["missing_keys"]
    run = getattr(model, "get_image_features", model)

    def vectors(pixels: "Tensor") -> Any:
        outputs = run(pixel_values=pixels)
        pooled = outputs.get("pooler_output") if has_pooler else None
        return outputs.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)

    processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else ([0.0], [1.0])
    normalise = Normalise(mean, std)
    built = image_graph(Composed(lambda pixels: (vectors(normalise(pixels)),), model, normalise), _framing(processor))

    expected = vectors(processor(images=sample_photos(), return_tensors="pt")["pixel_values"])
    (found,) = built.module(torch.from_numpy(built.sample[0]))
    if torch.cosine_similarity(found, expected).min() < _LEAST_COSINE:
        raise BadInput(f"its {type(processor).__name__} does more than resize, crop and normalise")
    return built


def _framing(processor: Any) -> Framing:
    size, resample = processor.size, int(processor.resample)
    side, share = size.get("shortest_edge"), getattr(processor, "crop_pct", None)
    if side and share:  # ConvNeXt's rule.
        return Framing(side, side, resample, "center", share) if side < 384 else Framing(side, side, resample)
    if getattr(processor, "do_center_crop", None):
        width, height = processor.crop_size["width"], processor.crop_size["height"]
        # Half a pixel more, since `Framing` rounds down.
        kept = width / ((side or size["width"]) + 0.5)
        return Framing(width, height, resample, "center" if side else "squash", kept)
    if side:
        raise BadInput("it takes pictures of any shape, and only models with one input size are supported")
    return Framing(size["width"], size["height"], resample)


EXTRACTOR = NetworkExtractor(
    features=tuple(MODELS),
    configure=lambda name, settings: model_spec(name, "transformers", MODELS.get(name, ""), settings),
    network="transformers_image",
    head=lambda *_: lambda images: [outputs[0] for outputs in images],
)
