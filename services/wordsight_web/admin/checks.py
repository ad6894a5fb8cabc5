"""What is sure to make a job fail, found while its form can still be changed."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from wordsight.errors import BadInput, Conflict, NotFound
from wordsight.formats.archives import is_archive
from wordsight.images import catalogue
from wordsight.images.schemas import ExportParams, IngestParams, Selection
from wordsight.jobs.inputs import check_input
from wordsight.reading.models import MODELS as READING_MODELS
from wordsight.registry.service import built_in
from wordsight.rerank import models as rerank_models
from wordsight.schemas.registry import Task
from wordsight.similarity import models as similarity_models
from wordsight.store import files, images, models, versions
from wordsight.store.store import Store
from wordsight.texts import catalogue as texts_catalogue
from wordsight.words.schemas import COLLECTION
from wordsight_client.folders import is_image_name
from wordsight_web.admin.choices import OF_TEXTS, task_of
from wordsight_web.admin.fields import Field

_TRAINERS: dict[str, Task] = {
    "train-similarity": "similarity",
    "train-reranker": "rerank",
    "train-relatedness": "rerank",
}


def faults_of(store: Store, kind: str, params: BaseModel, fields: list[Field]) -> dict[str, str]:
    """A message for each field at fault. A fault of the whole is under the name ""."""
    faults = {}
    for field in fields:
        given = getattr(params, field.name)
        try:
            for value in filter(None, given if isinstance(given, list) else [given]):
                _check(store, kind, params, field, value)
        except (BadInput, Conflict, NotFound) as error:
            faults[field.name] = str(error).removeprefix(f"{field.name}: ")
    if not faults and isinstance(params, Selection):
        catalogue.check_ids(store, params)
        if not store.db.first(catalogue.selected(store, params).limit(1)):
            faults[""] = "No row is selected, so the job would do nothing. Check the collection, conditions and times."
    return faults


def _check(store: Store, kind: str, params: BaseModel, field: Field, value: Any) -> None:
    match field.name:
        case "collection" if field.widget == "select":
            (texts_catalogue.find if isinstance(params, OF_TEXTS) else images.collection_id)(store, value)
        case "files" | "scenes" | "source" if value.startswith(COLLECTION):
            images.collection_id(store, value.removeprefix(COLLECTION))
        case "model" | "models":
            _find_model(store, task_of(type(params)), value)
        case "relatedness":
            rerank_models.choose(store, value)
        case "name" if kind in _TRAINERS:
            models.check_new_name(store, _TRAINERS[kind], value, built_in(_TRAINERS[kind]))
        case "features" if isinstance(params, ExportParams):
            versions.lookup(store, value)
        case "images" | "id_column" if isinstance(params, IngestParams) and _holds_pictures(store, params.source):
            raise BadInput("Leave this empty. It is for a table or a COCO file, and the source holds pictures itself.")
        case "in_place" if isinstance(params, IngestParams) and "://" not in params.source:
            raise BadInput("This is for an s3:// prefix. Other sources are always copied.")


def _find_model(store: Store, task: str, name: str) -> None:
    if task == "similarity" and name != "cosine":
        models.resolve(store, "similarity", name.removeprefix("cosine:"), similarity_models.BUILT_IN)
    elif task == "rerank" or (task == "read" and name not in READING_MODELS):
        rerank_models.choose(store, name)


def _holds_pictures(store: Store, source: str) -> bool:
    if files.is_id(source := check_input(store, source, trusted=False)):
        file = files.describe(store, source)
        return file.is_folder or is_image_name(file.name)
    return "://" in source or Path(source).is_dir() or is_image_name(source) or is_archive(Path(source))
