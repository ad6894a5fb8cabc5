"""Which API keys may start, resume, retry or cancel a job."""

from collections.abc import Mapping
from typing import Any

from wordsight.jobs.discovery import find_kind
from wordsight.schemas.jobs import Needs
from wordsight.store.keys import Key


def authorize(key: Key | None, kind_name: str, params: Mapping[str, Any]) -> None:
    """Raise Forbidden unless the key has the scope of the kind, and of each parameter that is set.

    `params` are validated. The command line on the store's own machine has no key, and may do anything.
    """
    if key is None:
        return
    kind = find_kind(kind_name)
    key.require(kind.scope, f"The {kind_name} job")
    for name, field in kind.params.model_fields.items():
        for marker in field.metadata:
            if isinstance(marker, Needs) and params.get(name):
                key.require(marker.scope, f"The {kind_name} job's {name!r}")
