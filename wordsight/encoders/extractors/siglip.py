"""SigLIP 2's image vector, of length 1, in the same space as its text vectors."""

from pathlib import Path
from typing import TYPE_CHECKING

from wordsight.encoders.arrays import unit
from wordsight.encoders.extractor import NetworkExtractor, model_spec
from wordsight.encoders.pixels import Framing

if TYPE_CHECKING:
    from wordsight.encoders.graphs.base import Graph


def graph(folder: Path) -> "Graph":
    """Pixels to the image's vector."""
    from transformers import AutoImageProcessor, SiglipVisionModel

    from wordsight.encoders.graphs.base import SAFELY, Composed, require_type
    from wordsight.encoders.graphs.images import Normalise, image_graph

    require_type(folder, "siglip")
    model = SiglipVisionModel.from_pretrained(folder, **SAFELY)
    processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    normalise = Normalise(processor.image_mean, processor.image_std)
    module = Composed(lambda pixels: (model(pixel_values=normalise(pixels)).pooler_output,), model, normalise)
    framing = Framing(processor.size["width"], processor.size["height"], int(processor.resample))
    return image_graph(module, framing, dim=model.config.hidden_size)


EXTRACTOR = NetworkExtractor(
    features=("siglip2",),
    configure=lambda name, settings: model_spec(name, "siglip", settings.siglip_model, settings),
    network="siglip_image",
    head=lambda *_: lambda images: [unit(outputs[0]) for outputs in images],
)
