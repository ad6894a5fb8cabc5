"""Declaring a route once: its key scope, its validation and its place in the OpenAPI document."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import orjson
from flask import Response, request
from pydantic import BaseModel, ValidationError

from wordsight.errors import BadInput
from wordsight.schemas.base import describe
from wordsight.schemas.registry import Scope
from wordsight_web.access import Gate
from wordsight_web.backend import Backend
from wordsight_web.bodies import read_body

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

    @property
    def body(self) -> type[BaseModel] | None:
        return self.handler.__annotations__.get("body")

    @property
    def query(self) -> type[BaseModel] | None:
        return self.handler.__annotations__.get("query")

    def view(self, backend: Backend, gate: Gate) -> Callable[..., Response]:
        body, query = self.body, self.query

        def respond(**arguments: Any) -> Response:
            if self.scope and not backend.trusted:
                gate.admit(request.environ.get("HTTP_AUTHORIZATION", ""), self.scope)
            if any("\0" in part for part in arguments.values()):
                raise BadInput("The path holds a NUL character.")
            try:
                if query:
                    arguments["query"] = query.model_validate(request.args.to_dict())
                if body:
                    data = read_body(backend.store.settings.max_body_mb, "WORDSIGHT_MAX_BODY_MB")
                    arguments["body"] = body.model_validate_json(data or b"{}")
            except ValidationError as error:
                raise BadInput(describe(error)) from None
            result = self.handler(backend, **arguments)
            return result if isinstance(result, Response) else json_response(result, self.status)

        return respond


ROUTES: list[Route] = []


def route(
    method: str,
    path: str,
    *,
    scope: Scope | None,
    reply: type[BaseModel] | str,
    status: int = 200,
    upload: Literal["image", "file"] | None = None,
) -> Callable[[Handler], Handler]:
    """Register `handler(backend, **path_parts)`, whose docstring describes the route.

    A parameter named `body` or `query` is validated against its annotation. `reply` is the model of the JSON that
    the handler returns, or the media type of its own Response.
    """

    def register(handler: Handler) -> Handler:
        ROUTES.append(Route(method, path, handler, scope, reply, status, upload))
        return handler

    return register


def json_response(value: Any, status: int = 200, content_type: str = "application/json") -> Response:
    return Response(orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY), status, content_type=content_type)
