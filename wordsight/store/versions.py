"""Versions of features, and which version of each image feature is served."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import select

from wordsight.errors import Conflict, NotFound
from wordsight.schemas.base import timestamp
from wordsight.store.sql import upsert
from wordsight.store.store import Store
from wordsight.store.tables import feature_versions as table
from wordsight.store.tables import features

Subject = Literal["image", "word", "text"]


@dataclass(frozen=True)
class Version:
    id: int
    subject: Subject
    name: str
    version: str
    spec: dict[str, Any] = field(compare=False, repr=False)
    """All that is needed to compute this version again."""
    served: bool = field(compare=False)

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def is_fast(self) -> bool:
        return self.spec.get("precision") == "int8-fast"

    @property
    def is_imported(self) -> bool:
        """Its values came from a user's file, so nothing here can compute one."""
        return self.spec.get("method") == "imported"


def _load(store: Store) -> list[Version]:
    rows = store.db.all(select(table).order_by(table.c.name, table.c.id))
    return [Version(row.id, row.subject, row.name, row.version, row.spec, row.served) for row in rows]


def every(store: Store, subject: Subject = "image") -> list[Version]:
    return [version for version in store.recent(_load) if version.subject == subject]


def find(store: Store, name: str, version: str | None = None, subject: Subject = "image") -> Version | None:
    """A version by its digest, or else the served one."""
    for _ in range(2):
        for known in store.recent(_load):
            if (known.name, known.subject) == (name, subject) and (
                known.version == version if version else known.served
            ):
                return known
        # Another process may have registered it a moment ago.
        store.forget(_load)
    return None


def lookup(store: Store, reference: str) -> Version:
    """The image feature that `name` or `name@version` refers to."""
    name, _, version = reference.partition("@")
    if found := find(store, name, version):
        return found
    if others := [known.reference for known in every(store) if known.name == name]:
        raise NotFound(f"There is no {reference}. Stored versions: {', '.join(others)}.")
    raise NotFound(f"No image has the feature {name!r}. Extract it with `wordsight backfill --features {name}`.")


def check_kept(store: Store, version: Version, until: float) -> None:
    """Refuse a version whose values as of this time `compact` has removed."""
    dropped_at = store.db.all(select(table.c.dropped_at).where(table.c.id == version.id))[0][0]
    extracted_again = select(features.c.entity).where(
        features.c.version_id == version.id, features.c.created_at <= until
    )
    if dropped_at is not None and (until <= dropped_at or not store.db.first(extracted_again)):
        raise Conflict(
            f"The values of {version.reference} were dropped by `compact` on {timestamp(dropped_at)}. Extract them "
            f"again with `wordsight backfill --features {version.reference}`, and export up to a later time."
        )


def register(store: Store, subject: Subject, name: str, version: str, spec: dict[str, Any]) -> Version:
    """Record a version if it is new. The first version of an image feature is the served one."""
    if found := find(store, name, version, subject):
        return found
    with store.db.write() as connection:
        insert = upsert(connection, table).values(subject=subject, name=name, version=version, spec=spec)
        # The unique index on served names turns the first try away when another version is served.
        for served in (subject == "image", False):
            connection.execute(insert.values(served=served).on_conflict_do_nothing())
    found = find(store, name, version, subject)
    assert found is not None
    return found


def switch(store: Store, version: Version) -> None:
    """Serve this version, from every process, by the time that this returns."""
    with store.db.write() as connection:
        connection.execute(table.update().where(table.c.name == version.name, table.c.served).values(served=False))
        connection.execute(table.update().where(table.c.id == version.id).values(served=True))
    store.wait_for_replicas()
