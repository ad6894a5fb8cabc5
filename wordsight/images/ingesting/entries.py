"""An image that a source lists, in the form that waits in the job's record."""

from dataclasses import dataclass, field
from typing import Any, Literal

from wordsight.jobs.kind import Item


@dataclass(frozen=True)
class Entry:
    name: str
    origin: Literal["path", "url", "bucket", "bucket-in-place", "stream"]
    address: str
    """Where the bytes are: a path, URL or s3:// address. A stream's go by while it is listed, and have none."""
    position: int | None = None
    """Its place in a source that can repeat a name."""
    changed_at: float = 0
    external_id: str | None = None
    url: str | None = None
    """The source to credit."""
    licence: str | None = None
    attribution: str | None = None
    labels: dict[str, Any] = field(default_factory=dict)
    """People's labels, by kind."""
    labelled_in: str = ""
    """The data set that the labels come from."""

    def item(self) -> Item:
        data = {name: value for name, value in vars(self).items() if value or name == "address"}
        return Item(self.name, data, key=f"{self.position} {self.name}")
