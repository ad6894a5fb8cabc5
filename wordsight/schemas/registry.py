"""Models and API keys as requests and replies."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from wordsight.schemas.base import Name, Schema

Task = Literal["similarity", "rerank"]
Scope = Literal["score", "jobs", "admin"]
NewName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=64)]
"""The name of a model to train or an alias to move."""


class Model(Schema):
    task: Task
    name: str
    reference: str
    """Names exactly this version, whatever is promoted or trained later."""
    version: int | None
    """Null for a built-in model."""
    kind: str
    aliases: list[str]
    created_at: str | None
    job_id: str | None
    record: dict[str, Any] | None = None
    """What it was trained on, with its metrics and curves. Left out of lists."""


class Models(Schema):
    models: list[Model]


class TaskQuery(Schema):
    task: Task | None = None
    """Needed only when both tasks have a model of this name."""


class PromoteRequest(TaskQuery):
    alias: NewName = "default"


class KeyRequest(Schema):
    name: Name
    scopes: list[Scope] = Field(default=["score"], min_length=1, max_length=3)


class Key(Schema):
    id: str
    name: str
    scopes: list[Scope]
    created_at: str
    revoked_at: str | None


class NewKey(Key):
    key: str
    """Shown only this once."""


class Keys(Schema):
    keys: list[Key]
