"""The stored collections, features and models that a form offers."""

from pydantic import BaseModel

from wordsight.encoders.specs import feature_names, stored
from wordsight.images import catalogue
from wordsight.images.schemas import ExportParams
from wordsight.reading.models import MODELS as READING_MODELS
from wordsight.registry import service as registry
from wordsight.store import models, versions
from wordsight.store.store import Store
from wordsight.texts import catalogue as texts_catalogue
from wordsight.texts.schemas import AddTextsParams, EncodeTextsParams
from wordsight_web.admin.display import model_label

Choices = dict[str, str]
"""Each value with its label."""

OF_TEXTS = (AddTextsParams, EncodeTextsParams)
"""The jobs whose `collection` is one of texts."""


def task_of(form: type[BaseModel]) -> str:
    """Whose models a form's `model` or `models` are."""
    return str(form.model_json_schema()["properties"].get("task", {}).get("const", "similarity"))


def for_field(store: Store, form: type[BaseModel], name: str) -> Choices:
    if name in ("model", "models"):
        return of_models(store, task_of(form))
    return {value: value for value in _names(store, form, name)}


def _names(store: Store, form: type[BaseModel], name: str) -> list[str]:
    if name == "collection":
        of_texts = form in OF_TEXTS
        return [own.name for own in texts_catalogue.every(store)] if of_texts else catalogue.collection_names(store)
    if name == "relatedness":
        return [model.reference for model in reversed(models.every(store)) if model.kind == "relatedness"]
    known = {version.name if version.served else version.reference: version for version in versions.every(store)}
    if name == "feature":
        return [own for own, version in known.items() if stored(version.spec).output == "vector"]
    if name == "features" and form is ExportParams:
        return list(known)
    if name == "features":
        return feature_names(store.settings) + [own for own, version in known.items() if not version.served]
    return []


def of_models(store: Store, task: str) -> Choices:
    """What a request can give as `model`: aliases, then trained versions, then the built-in models."""
    if task == "read":
        rerankers = of_models(store, "rerank")
        own = {name: model_label(name, _reference(store, row.reranker)) for name, row in READING_MODELS.items()}
        return own | {name: label for name, label in rerankers.items() if name not in own}
    listed = [model for model in registry.listing(store) if model["task"] == task]
    targets = {"default": "", **{alias: model["reference"] for model in listed for alias in model["aliases"]}}
    for model in listed:
        # A built-in model goes by its plain name, unless an alias of that name points elsewhere.
        is_plain = not model["version"] and targets.get(model["name"], model["reference"]) == model["reference"]
        targets[model["name"] if is_plain else model["reference"]] = model["reference"]
    return {name: model_label(name, reference) for name, reference in targets.items()}


def _reference(store: Store, reranker: str) -> str:
    return models.pinned(models.resolve(store, "rerank", reranker, registry.built_in("rerank")))
