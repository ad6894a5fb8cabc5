"""Declaring a route once: its key scope, its validation and its place in the OpenAPI document."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar
from wsgiref.types import WSGIEnvironment

from flask import Response, request
from pydantic import BaseModel, ValidationError

from wordsight.errors import BadInput
from wordsight.schemas.base import describe
from wordsight.schemas.registry import Scope
from wordsight_web.access import CALLER_KEY, Gate
from wordsight_web.backend import Backend
from wordsight_web.bodies import json_body
from wordsight_web.replies import JSON, MSGPACK, encoded

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Any]
    scope: Scope | None
    reply: type[BaseModel] | str
    status: int
    upload: Literal["image", "file"] | None
    direct: bool
    packs: bool

    @cached_property
    def body(self) -> type[BaseModel] | None:
        return self.handler.__annotations__.get("body")

    @cached_property
    def query(self) -> type[BaseModel] | None:
        return self.handler.__annotations__.get("query")

    def answer(self, backend: Backend, gate: Gate, environ: WSGIEnvironment, **arguments: Any) -> Any:
        """What the handler returns, once the caller is admitted and the request is valid."""
        if self.scope and not backend.trusted:
            environ[CALLER_KEY] = gate.admit(environ.get("HTTP_AUTHORIZATION", ""), self.scope)
        if "\0" in environ["PATH_INFO"]:
            raise BadInput("The path holds a NUL character.")
        try:
            if self.query:
                arguments["query"] = self.query.model_validate(_query_fields())
            if self.body:
                arguments["body"] = self.body.model_validate_json(json_body(environ, backend.store.settings))
        except ValidationError as error:
            raise BadInput(describe(error)) from None
        return self.handler(backend, **arguments)

    def media_type(self, environ: WSGIEnvironment) -> str:
        return MSGPACK if self.packs and MSGPACK in environ.get("HTTP_ACCEPT", "") else JSON

    def view(self, backend: Backend, gate: Gate) -> Callable[..., Response]:
        def respond(**arguments: Any) -> Response:
            result = self.answer(backend, gate, request.environ, **arguments)
            if isinstance(result, Response):
                return result
            media_type = self.media_type(request.environ)
            return Response(encoded(result, media_type), self.status, content_type=media_type)

        return respond


def _query_fields() -> dict[str, Any]:
    """`where` may be given several times."""
    return {name: values if name == "where" else values[0] for name, values in request.args.lists()}


DECLARED: list[Route] = []
"""By the modules imported so far. `api.routes` gives them all."""


def route(
    method: str,
    path: str,
    *,
    scope: Scope | None,
    reply: type[BaseModel] | str,
    status: int = 200,
    upload: Literal["image", "file"] | None = None,
    direct: bool = False,
    packs: bool = False,
) -> Callable[[Handler], Handler]:
    """Register `handler(backend, **path_parts)`, whose docstring describes the route.

    A parameter named `body` or `query` is validated against its annotation. `reply` is the model of the JSON that
    the handler returns, or the media type of its own Response. A route that `packs` answers in MessagePack when asked.
    A `direct` one takes only a body, and runs outside Flask's request context: see `shortcut`.
    """

    def register(handler: Handler) -> Handler:
        DECLARED.append(Route(method, path, handler, scope, reply, status, upload, direct, packs))
        return handler

    return register
