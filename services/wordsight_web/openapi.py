"""The OpenAPI document, generated from the routes and the job kinds."""

import inspect
import re
from functools import cache
from typing import Any

from pydantic.json_schema import models_json_schema

from wordsight import __version__
from wordsight.jobs.discovery import find_kind, kind_names
from wordsight.schemas.jobs import JobRequest
from wordsight_web import examples
from wordsight_web.api import routes
from wordsight_web.problems import MEDIA_TYPE, Problem
from wordsight_web.routing import Route

_BINARY = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}

References = dict[Any, Any]


@cache
def document() -> dict[str, Any]:
    kinds = {name: find_kind(name).params for name in kind_names()}
    named: list[Any] = [model for route in routes() for model in (route.body, route.reply) if isinstance(model, type)]
    found, schemas = models_json_schema(
        [(model, "validation") for model in (Problem, *named, *kinds.values())],
        ref_template="#/components/schemas/{model}",
    )
    references = {model: reference for (model, _), reference in found.items()}
    submission = schemas["$defs"][JobRequest.__name__]
    submission["oneOf"] = [
        {
            "title": name,
            "x-scope": find_kind(name).scope,
            "properties": {"kind": {"const": name}, "params": references[params]},
        }
        for name, params in kinds.items()
    ]
    paths: dict[str, dict[str, Any]] = {}
    for route in sorted(routes(), key=lambda route: route.path):
        paths.setdefault(re.sub(r"<(\w+)>", r"{\1}", route.path), {})[route.method.lower()] = _operation(
            route, references
        )
    return {
        "openapi": "3.1.0",
        "info": {"title": "Wordsight", "version": __version__},
        "paths": paths,
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(route: Route, references: References) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    if isinstance(route.reply, str):
        content: dict[str, Any] = {route.reply: {}}
    else:
        content = {"application/json": {"schema": references[route.reply]}}
    operation: dict[str, Any] = {
        "operationId": route.handler.__name__,
        "tags": [route.handler.__module__.rpartition(".")[2]],
        "summary": summary,
        "description": description + (f"\n\nNeeds a key with the `{route.scope}` scope." if route.scope else ""),
        "security": [{"key": []}] if route.scope else [],
        "parameters": _parameters(route),
        "responses": {
            str(route.status): {"description": "Success.", "content": content},
            "default": {"description": "An error.", "content": {MEDIA_TYPE: {"schema": references[Problem]}}},
        },
    }
    if route.query:
        operation["responses"]["414"] = {"description": "The URL is over 64 kB. This reply has no body."}
    if route.body:
        required = any(field.is_required() for field in route.body.model_fields.values())
        example = examples.BODIES.get(route.handler.__name__, {})
        operation["requestBody"] = {
            "required": required,
            "content": {"application/json": {"schema": references[route.body], "example": example}},
        }
    elif route.upload:
        forms = {"multipart/form-data": {"schema": _FORM}, "application/octet-stream": {"schema": _BINARY}}
        operation["requestBody"] = {"required": True, "description": f"The {route.upload}.", "content": forms}
    return operation


def _parameters(route: Route) -> list[dict[str, Any]]:
    in_path: list[dict[str, Any]] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"<(\w+)>", route.path)
    ]
    query = route.query.model_json_schema() if route.query else {"properties": {}}
    # A query string has no null: an optional parameter is just its first alternative.
    in_query = [
        {
            "name": name,
            "in": "query",
            "required": name in query.get("required", ()),
            "description": field.get("description", ""),
            "schema": field.get("anyOf", [field])[0],
        }
        for name, field in query["properties"].items()
    ]
    for parameter in (parameters := in_path + in_query):
        if parameter["required"] and parameter["name"] in examples.PARAMETERS:
            parameter["example"] = examples.PARAMETERS[parameter["name"]]
    return parameters
