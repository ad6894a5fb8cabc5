"""The last hidden layer of any timm model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from wordsight.encoders.extractor import NetworkExtractor, model_spec
from wordsight.encoders.pixels import Framing

if TYPE_CHECKING:
    from torch import Tensor

    from wordsight.encoders.graphs.base import Graph

MODELS = {"resnet50": "timm/resnet50.a1_in1k", "vgg16": "timm/vgg16.tv_in1k"}


def graph(folder: Path) -> "Graph":
    """Pixels to the last hidden layer, and the classifier's logits."""
    import timm

    from wordsight.encoders.graphs.base import Composed
    from wordsight.encoders.graphs.images import Normalise, image_graph

    model = timm.create_model(f"local-dir:{folder}", pretrained=True)
    config = timm.data.resolve_model_data_config(model)
    normalise = Normalise(config["mean"], config["std"])

    def forward(pixels: "Tensor") -> tuple["Tensor", ...]:
        features = model.forward_features(normalise(pixels))
        return model.forward_head(features, pre_logits=True), model.forward_head(features)

    _, height, width = config["input_size"]
    resample = Image.Resampling[config["interpolation"].upper()]
    framing = Framing(width, height, resample, config["crop_mode"], config["crop_pct"], tuple(config["mean"]))
    return image_graph(Composed(forward, model, normalise), framing, labels=_class_names(model))


def _class_names(model: Any) -> list[str]:
    from timm.data import ImageNetInfo, infer_imagenet_subset

    if names := model.pretrained_cfg.get("label_names"):
        described = model.pretrained_cfg.get("label_descriptions") or {}
        return [described.get(name, name).partition(",")[0] for name in names]
    if subset := infer_imagenet_subset(model):
        return [description.partition(",")[0] for description in ImageNetInfo(subset).label_descriptions()]
    return []


EXTRACTOR = NetworkExtractor(
    features=tuple(MODELS),
    configure=lambda name, settings: model_spec(name, "timm", MODELS.get(name, ""), settings),
    network="timm_image",
    head=lambda *_: lambda images: [outputs[0] for outputs in images],
)
