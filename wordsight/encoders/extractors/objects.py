"""The likeliest classes of a timm classifier: by default, the one behind `resnet50`."""

from wordsight.encoders.extractor import ExtractorSpec, Head, NetworkExtractor, model_spec
from wordsight.encoders.extractors.timm import MODELS
from wordsight.encoders.labels import labels_type, likeliest
from wordsight.encoders.runtime import Network
from wordsight.errors import BadInput
from wordsight.settings import Settings


def _configure(name: str, settings: Settings) -> ExtractorSpec:
    return model_spec(name, "objects", settings.extractors.get("resnet50", MODELS["resnet50"]), settings)


def _head(spec: ExtractorSpec, network: Network, _settings: Settings) -> Head:
    if not network.facts["labels"]:
        raise BadInput(f"model {spec.model!r} has no named classes, so it cannot serve `objects`")
    return lambda images: [likeliest(outputs[1], network.facts["labels"]) for outputs in images]


EXTRACTOR = NetworkExtractor(
    features=("objects",),
    configure=_configure,
    output="labels",
    parquet_type=labels_type,
    network="timm_image",
    head=_head,
)
