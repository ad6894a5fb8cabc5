"""The models of both tasks, built in and trained: listing, promoting and rolling back."""

from typing import Any, get_args

from wordsight.errors import BadInput, Conflict, NotFound
from wordsight.rerank.models import BUILT_IN as RERANK_MODELS
from wordsight.schemas.base import timestamp
from wordsight.schemas.registry import PromoteRequest, Task
from wordsight.similarity.models import BUILT_IN as SIMILARITY_MODELS
from wordsight.store import models
from wordsight.store.models import Trained
from wordsight.store.store import Store

TASKS: tuple[Task, ...] = get_args(Task)


def built_in(task: Task) -> tuple[str, ...]:
    return {"similarity": SIMILARITY_MODELS, "rerank": RERANK_MODELS}[task]


def _describe(store: Store, task: Task, model: Trained | str) -> dict[str, Any]:
    pointing = {alias: target for (of, alias), target in models.aliases(store).items() if of == task}
    pointing.setdefault("default", models.pinned("default"))
    reference = models.pinned(model)
    shown = {
        "task": task,
        "reference": reference,
        "aliases": [a for a, target in pointing.items() if target == reference],
    }
    if isinstance(model, str):
        return {"name": model, **shown, "version": None, "kind": "built-in", "created_at": None, "job_id": None}
    made = {"created_at": timestamp(model.created_at), "job_id": model.job_id}
    return {"name": model.name, **shown, "version": model.number, "kind": model.kind, **made}


def listing(store: Store) -> list[dict[str, Any]]:
    """Trained versions, newest first, then the built-in models."""
    trained = [_describe(store, model.task, model) for model in reversed(models.every(store))]
    return trained + [_describe(store, task, name) for task in TASKS for name in built_in(task)]


def _find(store: Store, reference: str, task: Task | None) -> tuple[Task, Trained | str]:
    found = []
    for candidate in [task] if task else TASKS:
        try:
            found.append((candidate, models.resolve(store, candidate, reference, built_in(candidate))))
        except NotFound:
            if task:
                raise
    if not found:
        raise NotFound(f"There is no model {reference!r}. See `wordsight models list`.")
    if len(found) > 1:
        raise BadInput(f"task: both tasks have a model {reference!r}. Say which: similarity or rerank.")
    return found[0]


def show(store: Store, reference: str, task: Task | None) -> dict[str, Any]:
    task, model = _find(store, reference, task)
    return _describe(store, task, model) | {"record": None if isinstance(model, str) else model.record}


def promote(store: Store, reference: str, request: PromoteRequest) -> dict[str, Any]:
    task, model = _find(store, reference, request.task)
    names = {*built_in(task), *(other.name for other in models.every(store) if other.task == task)}
    if request.alias in names - {"default"}:
        raise Conflict(f"alias: {request.alias!r} is the name of a model.")
    models.promote(store, task, request.alias, model)
    return _describe(store, task, model)


def roll_back(store: Store, alias: str, task: Task | None, promotion: int | None = None) -> dict[str, Any]:
    """Returns the model that the alias points at afterwards, or the one that it left if the alias is now gone."""
    moved = [of for of in TASKS if (of, alias) in models.aliases(store)]
    task, before = _find(store, alias, task or (moved[0] if len(moved) == 1 else None))
    models.roll_back(store, task, alias, promotion)
    remains = alias == "default" or (task, alias) in models.aliases(store)
    return _describe(store, *(_find(store, alias, task) if remains else (task, before)))
