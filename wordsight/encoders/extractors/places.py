"""The likeliest places from a list of names, by SigLIP 2 zero-shot."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from wordsight.encoders.arrays import unit
from wordsight.encoders.cache import cached_folder
from wordsight.encoders.extractor import ExtractorSpec, Head, NetworkExtractor, model_spec
from wordsight.encoders.labels import labels_type, likeliest
from wordsight.encoders.runtime import Network
from wordsight.encoders.siglip import Siglip
from wordsight.errors import BadInput
from wordsight.formats.words import read_labels
from wordsight.settings import Settings

_PROMPT = "a photo of a place: {}."


def _configure(name: str, settings: Settings) -> ExtractorSpec:
    path = settings.places_file or Path(__file__).with_suffix(".txt")
    if not path.is_file():
        raise BadInput(f"WORDSIGHT_PLACES_FILE: {path} is not a file")
    places = _labels_as_of(path, path.stat().st_mtime_ns, path.stat().st_size)
    model = settings.extractors.get("siglip2", settings.siglip_model)
    return model_spec(name, "places", model, settings, prompt=_PROMPT, vocabulary=places)


@lru_cache(maxsize=4)
def _labels_as_of(path: Path, *_state: int) -> tuple[str, ...]:
    labels = tuple(dict.fromkeys(read_labels(path)))
    if not labels:
        raise BadInput(f"{path} holds no labels")
    return labels


def _head(spec: ExtractorSpec, _network: Network, settings: Settings) -> Head:
    """The places' vectors are kept on disk, so the text tower runs once."""

    def encode(draft: Path) -> None:
        model = Siglip(spec.model, spec.revision, settings)
        vectors = model.encode_texts([(spec.prompt or "{}").format(label) for label in spec.vocabulary])
        np.save(draft / "scaled.npy", model.logit_scale * vectors)

    scaled = np.load(cached_folder(settings.model_cache / "labels" / spec.version, encode) / "scaled.npy")
    # einsum stays off BLAS, whose idle threads would spin beside the engine's.
    return lambda images: [
        likeliest(np.einsum("ld,d->l", scaled, unit(outputs[0])), spec.vocabulary) for outputs in images
    ]


EXTRACTOR = NetworkExtractor(
    features=("places",),
    configure=_configure,
    output="labels",
    parquet_type=labels_type,
    network="siglip_image",
    head=_head,
)
