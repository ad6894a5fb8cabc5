"""Jobs as requests and replies."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, GetJsonSchemaHandler, StringConstraints, ValidationInfo

from wordsight.schemas.base import Name, Schema
from wordsight.schemas.registry import Scope

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ItemStatus = Literal["pending", "done", "skipped", "failed"]
ACTIVE: tuple[Status, ...] = ("queued", "running")


def checked_input(reference: str, info: ValidationInfo) -> str:
    """Let whoever submits the job check that it may read this."""
    return str(info.context["check_input"](reference)) if info.context else reference


Reference = Annotated[str, StringConstraints(pattern=r"^[^\x00]+$", max_length=4096)]
Input = Annotated[Reference, AfterValidator(checked_input)]
"""A parameter that names something for the job to read. Every such parameter must have this type."""

JobId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]+$", max_length=32)]


@dataclass(frozen=True)
class Needs:
    """Marks a parameter that only a key with this scope may set: `switch: Annotated[bool, Needs("admin")] = False`."""

    scope: Scope

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return handler(schema) | {"x-scope": self.scope}


class JobRequest(Schema):
    kind: Name
    params: dict[str, Any] = Field(default_factory=dict)
    """Where one names a file or folder: an id from /v1/files, or a path inside WORDSIGHT_ALLOWED_FOLDERS."""
    resume: bool = False
    """Take up an unfinished job of the same kind and parameters, if there is one, instead of starting another."""


class Counts(Schema):
    total: int
    done: int
    skipped: int
    failed: int


class FailureGroup(Schema):
    cause: str
    host: str | None
    count: int


class Job(Schema):
    id: str
    kind: str
    status: Status
    waiting_for: str | None
    """What holds up a queued or running job: a worker, the broker, the store or its turn. Null if nothing does."""
    counts: Counts
    planned: bool
    """Whether the whole input has been read, so that `counts.total` is final."""
    params: dict[str, Any]
    progress: dict[str, Any]
    result: dict[str, Any] | None
    error: str | None
    error_status: int | None
    """The HTTP status that `error` would have had: under 500, the input is at fault."""
    created_at: str
    started_at: str | None
    finished_at: str | None
    failures: list[FailureGroup] = Field(default_factory=list)
    """Failed items by cause and host. Left empty in lists."""
    kept: str | None = None
    """What a cancelled or failed job has stored, beyond its `counts`. Left null in lists."""


class Paging(Schema):
    cursor: JobId | None = None
    """`next` of the page before."""
    limit: int = Field(default=50, ge=1, le=1000)


class JobsQuery(Paging):
    status: Status | None = None
    kind: Name | None = None


class Jobs(Schema):
    jobs: list[Job]
    next: str | None


class ItemsQuery(Paging):
    cursor: Annotated[str, StringConstraints(pattern=r"^[0-9]{1,18}$")] | None = None
    status: ItemStatus | None = None


class JobItem(Schema):
    name: str
    status: ItemStatus
    cause: str | None
    host: str | None
    detail: str | None


class JobItems(Schema):
    items: list[JobItem]
    next: str | None


class FileQuery(Schema):
    name: Name = "file"
    """The file's name, for a raw body. Readers go by its ending."""
    folder: bool = False
    """The body is a tar or zip archive that stands for a folder."""


class Stored(Schema):
    id: str
