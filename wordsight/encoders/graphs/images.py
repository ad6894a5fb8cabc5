"""Networks that read pictures. They take bytes, and normalise them inside the graph."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from wordsight.encoders.graphs.base import SAFELY, Composed, Graph, require_type
from wordsight.encoders.pixels import Framing


class _Normalise(nn.Module):
    """uint8 [n, height, width, 3] to float [n, 3, height, width]."""

    def __init__(self, mean: list[float], std: list[float]) -> None:
        super().__init__()
        self.mean = nn.Buffer(255 * torch.tensor(mean).view(1, -1, 1, 1))
        self.scale = nn.Buffer(1 / (255 * torch.tensor(std).view(1, -1, 1, 1)))

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - self.mean) * self.scale


def _image_graph(module: nn.Module, framing: Framing, **facts: Any) -> Graph:
    from skimage import data

    sample = np.stack([framing.pixels(Image.fromarray(photo)) for photo in (data.astronaut(), data.coffee())])
    return Graph(module, (sample,), {"framing": framing._asdict(), **facts})


def timm_image(folder: Path) -> Graph:
    """Pixels to the last hidden layer, and the classifier's logits."""
    import timm

    model = timm.create_model(f"local-dir:{folder}", pretrained=True)
    config = timm.data.resolve_model_data_config(model)
    normalise = _Normalise(config["mean"], config["std"])

    def forward(pixels: Tensor) -> tuple[Tensor, ...]:
        features = model.forward_features(normalise(pixels))
        return model.forward_head(features, pre_logits=True), model.forward_head(features)

    _, height, width = config["input_size"]
    resample = Image.Resampling[config["interpolation"].upper()]
    framing = Framing(width, height, resample, config["crop_mode"], config["crop_pct"], tuple(config["mean"]))
    return _image_graph(Composed(forward, model, normalise), framing, labels=_class_names(model))


def _class_names(model: Any) -> list[str]:
    from timm.data import ImageNetInfo, infer_imagenet_subset

    if names := model.pretrained_cfg.get("label_names"):
        described = model.pretrained_cfg.get("label_descriptions") or {}
        return [described.get(name, name).partition(",")[0] for name in names]
    if subset := infer_imagenet_subset(model):
        return [description.partition(",")[0] for description in ImageNetInfo(subset).label_descriptions()]
    return []


def siglip_image(folder: Path) -> Graph:
    """Pixels to the image's vector."""
    from transformers import AutoImageProcessor, SiglipVisionModel

    require_type(folder, "siglip")
    model = SiglipVisionModel.from_pretrained(folder, **SAFELY)
    processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    normalise = _Normalise(processor.image_mean, processor.image_std)
    module = Composed(lambda pixels: (model(pixel_values=normalise(pixels)).pooler_output,), model, normalise)
    framing = Framing(processor.size["width"], processor.size["height"], int(processor.resample))
    return _image_graph(module, framing, dim=model.config.hidden_size)


def caption_image(folder: Path) -> Graph:
    """Pixels to the [tokens, hidden] vectors that SmolVLM's language model reads."""
    from transformers import AutoImageProcessor, AutoModel

    require_type(folder, "idefics3", "smolvlm")
    model = AutoModel.from_pretrained(folder, trust_remote_code=False, **SAFELY)
    processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    vision, side = model.vision_model, model.config.vision_config.image_size
    normalise = _Normalise(processor.image_mean, processor.image_std)
    parts = vision.embeddings, vision.encoder, vision.post_layernorm, model.connector
    embeddings, encoder, norm, connector = parts

    def forward(pixels: Tensor) -> tuple[Tensor, ...]:
        # The picture fills the square, so positions simply count up. The model's own arithmetic for padded
        # pictures would not survive half precision.
        patches = embeddings.patch_embedding(normalise(pixels)).flatten(2).transpose(1, 2)
        hidden = encoder(inputs_embeds=patches + embeddings.position_embedding.weight).last_hidden_state
        return (connector(norm(hidden)),)

    return _image_graph(Composed(forward, normalise, *parts), Framing(side, side, int(processor.resample)))
