"""People's labels of images, kept apart from the features that models extract."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from wordsight.store.incoming import Incoming
from wordsight.store.sql import batched
from wordsight.store.store import Store
from wordsight.store.tables import annotations

ANY_NAME = 0
"""The `name_key` of labels that were stored before each name had its own. Whatever comes next replaces them."""


def put(connection: Connection, incoming: Sequence[Incoming]) -> list[bool]:
    """Keep each image's labels, and say whether that changed them. The images must be locked."""
    wanted = {
        (image.id, kind, image.labelled_in, image.name_key): value
        for image in incoming
        for kind, value in image.labels.items()
    }
    if not wanted:
        return [False] * len(incoming)
    key_columns = annotations.c["image_id", "kind", "source", "name_key"]
    query = select(*key_columns, annotations.c.value).where(annotations.c.image_id.in_({key[0] for key in wanted}))
    held = {tuple(key): value for *key, value in connection.execute(query)}
    if fresh := [key for key, value in wanted.items() if held.get(key) != value]:
        names = key_columns.keys()
        stale = [dict(zip(names, (*key[:3], name), strict=True)) for key in fresh for name in (key[3], ANY_NAME)]
        connection.execute(annotations.delete().where(*(part == bindparam(part.name) for part in key_columns)), stale)
        connection.execute(
            annotations.insert(), [dict(zip(names, key, strict=True), value=wanted[key]) for key in fresh]
        )
    changed = {(key[0], key[3]) for key in fresh}
    return [(image.id, image.name_key) in changed for image in incoming]


def of(store: Store, ids: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    """The labels of each image that has any, each with its `kind`, `source` and `value`.

    A data set may list one picture several times, so the labels of all its names are put together.
    """
    found: defaultdict[str, dict[tuple[str, str], list[Any]]] = defaultdict(dict)
    for batch in batched(ids):
        query = select(annotations).where(annotations.c.image_id.in_(batch)).order_by(*annotations.primary_key)
        for row in store.db.all(query):
            values = found[row.image_id].setdefault((row.kind, row.source), [])
            values += [value for value in row.value if value not in values]
    return {
        image_id: [{"kind": kind, "source": source, "value": value} for (kind, source), value in labels.items()]
        for image_id, labels in found.items()
    }
