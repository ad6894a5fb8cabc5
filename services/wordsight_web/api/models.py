"""Models and their aliases."""

from typing import Any

from wordsight.registry import service as registry
from wordsight.schemas.registry import Model, Models, PromoteRequest, TaskQuery
from wordsight_web.backend import Backend
from wordsight_web.routing import route


@route("GET", "/v1/models", scope="score", reply=Models)
def list_models(backend: Backend) -> dict[str, Any]:
    """List trained versions and built-in models."""
    return {"models": registry.listing(backend.store)}


@route("GET", "/v1/models/<name>", scope="score", reply=Model)
def show_model(backend: Backend, name: str, query: TaskQuery) -> dict[str, Any]:
    """A model, by alias, `name` or `name@version`, with what it was trained on and how it did."""
    return registry.show(backend.store, name, query.task)


@route("POST", "/v1/models/<name>/promote", scope="admin", reply=Model)
def promote_model(backend: Backend, name: str, body: PromoteRequest) -> dict[str, Any]:
    """Point an alias, `default` unless another is given, at this model.

    When the reply comes, every API process uses it.
    """
    return registry.promote(backend.store, name, body)


@route("POST", "/v1/models/<alias>/rollback", scope="admin", reply=Model)
def roll_back_model(backend: Backend, alias: str, body: TaskQuery) -> dict[str, Any]:
    """Undo an alias's last promotion."""
    return registry.roll_back(backend.store, alias, body.task)
