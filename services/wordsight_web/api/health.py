"""Probes, and the API's own description."""

from typing import Any

from sqlalchemy import literal, select

from wordsight.schemas.base import Schema
from wordsight_web.backend import Backend
from wordsight_web.routing import route


class Health(Schema):
    status: str


@route("GET", "/healthz", scope=None, reply=Health)
def alive(_: Backend) -> dict[str, Any]:
    """Whether this process answers."""
    return {"status": "ok"}


@route("GET", "/readyz", scope=None, reply=Health)
def ready(backend: Backend) -> dict[str, Any]:
    """Whether the database answers.

    Redis and the object store are not asked, since most scores are served without them.
    """
    backend.store.db.all(select(literal(1)))
    return {"status": "ok"}


@route("GET", "/openapi.json", scope=None, reply="application/json")
def openapi(_: Backend) -> dict[str, Any]:
    """This description of the API."""
    from wordsight_web.openapi import document

    return document()
