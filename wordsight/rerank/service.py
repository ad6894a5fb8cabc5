"""Answering `/v1/rerank` from the cache, and sending what it lacks to the models."""

import hashlib
from typing import Any, NamedTuple

import orjson

from wordsight import __version__
from wordsight.encoders.weights import revision
from wordsight.errors import BadInput, NotFound
from wordsight.inference.operations import Infer
from wordsight.rerank.methods.built_in import built_in
from wordsight.rerank.operations import rerank_lists
from wordsight.rerank.schemas import RerankRequest
from wordsight.rerank.scorers import BUILT_IN, WITH_LEXICON
from wordsight.rerank.senses import feature_references
from wordsight.store import features, images, models, state, versions
from wordsight.store.models import Trained
from wordsight.store.store import Store
from wordsight.words import groundings

_BLIND = ("language", "recogniser", "unigram")


class Chosen(NamedTuple):
    name: str
    """For the reply."""
    pinned: str
    digest: str
    reads_context: bool


def choose(store: Store, reference: str) -> Chosen:
    """Resolve a name, alias or version, which for a relatedness model may end in `+lexicon`."""
    suffix = WITH_LEXICON if reference.endswith(WITH_LEXICON) else ""
    model = models.resolve(store, "rerank", reference.removesuffix(WITH_LEXICON), BUILT_IN)
    if suffix and not (isinstance(model, Trained) and model.kind == "relatedness"):
        raise BadInput(f"model: {WITH_LEXICON} goes only after a model from `wordsight train relatedness`.")
    if isinstance(model, Trained):
        return Chosen(model.reference + suffix, model.reference + suffix, model.digest, True)
    return Chosen(model, models.pinned(model), built_in().digest, model not in _BLIND)


def scope_of(store: Store, model: Chosen, options: dict[str, Any]) -> list[Any]:
    """The part of a cache key that a request's items share. A lexicon may be large, so it stands as its digest."""
    imported = groundings.generation(store) if model.name == "belief-revision" else None
    digest = hashlib.sha256(orjson.dumps(options)).hexdigest()
    return [__version__, model.digest, imported, digest]


def rerank(store: Store, infer: Infer, request: RerankRequest) -> dict[str, Any]:
    model = choose(store, request.model)
    options = {"model": model.pinned, "lang": request.lang, "lexicon": request.lexicon, "explain": request.explain}
    ids = list(dict.fromkeys(item.image for item in request.items if item.image))
    references = feature_references(store) if ids and model.reads_context else {}
    # A caption may arrive at any time, and then the score changes.
    captioned = (
        features.present(store, versions.lookup(store, references["caption"]), ids) if "caption" in references else ()
    )
    has_scenes = model.reads_context and any(item.image or item.context for item in request.items)
    encoder = revision(store.settings.text_encoder, store.settings) if has_scenes else None
    generation = state.generation(store) if ids else None

    keyed = [
        (
            item.model_dump(exclude={"id", "box", "truth"}, exclude_defaults=True),
            encoder if item.image or item.context else None,
            (generation, references, item.image in captioned) if item.image else None,
        )
        for item in request.items
    ]

    def compute(misses: list[Any]) -> list[Any]:
        items = [item for item, *_ in misses]
        wanted = {item["image"] for item in items if "image" in item}
        if unknown := wanted - images.existing(store, [image for image in wanted if image.isalnum()]):
            index, image = next((at, item.image) for at, item in enumerate(request.items) if item.image in unknown)
            raise NotFound(f"items[{index}].image: {images.no_such_image(str(image)[:80])}")
        return infer(rerank_lists, options | {"features": references}, items)

    found = store.cache.through(["rerank", *scope_of(store, model, options)], keyed, compute)
    results = [{"id": item.id, "candidates": ranked} for item, ranked in zip(request.items, found, strict=True)]
    return {"model": model.name, "results": results}
