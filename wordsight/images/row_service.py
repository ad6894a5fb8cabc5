"""Single rows of a collection, by the user's own ids."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from wordsight.encoders.specs import feature_names
from wordsight.errors import BadImage, BadInput, Conflict, NotFound
from wordsight.images import catalogue, extraction
from wordsight.images.operations import extract_features
from wordsight.images.schemas import RowChange, Selection
from wordsight.inference.operations import Infer
from wordsight.store import columns, images, rows
from wordsight.store.incoming import Incoming
from wordsight.store.row_matching import Member
from wordsight.store.sql import digest
from wordsight.store.store import Store
from wordsight.store.tables import members


def find(store: Store, collection: str | None, ids: Sequence[str]) -> dict[str, list[Member]]:
    """The rows that have each id. A row that has no id goes by its name."""
    keys = {row_id: digest(row_id) for row_id in ids}
    query = catalogue.selected(store, Selection(collection=collection), by_key=True).order_by(members.c.id)
    by_id, by_name = defaultdict(list), defaultdict(list)
    for row in store.db.all(query.where(members.c.id_key.in_(keys.values()))):
        by_id[digest(row.external_id)].append(row)
    if others := set(keys.values()) - by_id.keys():
        for row in store.db.all(query.where(members.c.name_key.in_(others), members.c.external_id.is_(None))):
            by_name[digest(row.name)].append(row)
    return {row_id: found for row_id, key in keys.items() if (found := by_id.get(key) or by_name.get(key))}


def images_of(store: Store, collection: str | None, ids: Sequence[str]) -> dict[str, str]:
    """The image of each id that a row has."""
    found = find(store, collection, ids)
    for row_id, having in found.items():
        if len({row.image_id for row in having}) > 1:
            raise _ambiguous(row_id, having)
    return {row_id: having[0].image_id for row_id, having in found.items()}


def image_of(store: Store, collection: str | None, row_id: str) -> str:
    if image_id := images_of(store, collection, [row_id]).get(row_id):
        return image_id
    raise _no_such_row(collection, row_id)


def _only_row(store: Store, collection: str, row_id: str) -> Member:
    having = find(store, collection, [row_id]).get(row_id)
    if not having:
        raise _no_such_row(collection, row_id)
    if len(having) > 1:
        raise _ambiguous(row_id, having)
    return having[0]


def _no_such_row(collection: str | None, row_id: str) -> NotFound:
    return NotFound(f"No row{f' of {collection!r}' if collection else ''} has the id {row_id!r}.")


def _ambiguous(row_id: str, having: list[Member]) -> Conflict:
    holders = list(dict.fromkeys(row.collection for row in having))
    advice = " Name one collection." if len(holders) > 1 else ""
    return Conflict(f"{len(having):,} rows of {', '.join(holders[:10])} have the id {row_id!r}.{advice}")


def show(store: Store, collection: str, row_id: str) -> dict[str, Any]:
    return catalogue.shown(_only_row(store, collection, row_id))


def put(
    store: Store, infer: Infer, collection: str, row_id: str, change: RowChange, data: bytes | None = None
) -> dict[str, Any]:
    """Add or change a row. A picture that is new to it gets the features that the collection's other images have."""
    about = next((found for found in catalogue.describe_collections(store) if found["name"] == collection), None)
    row = _only_row(store, collection, row_id) if about and find(store, collection, [row_id]) else None
    if not (row or data is not None or change.image):
        raise NotFound(f"{_no_such_row(collection, row_id)} To add it, give its image.")
    described = (change.url, change.licence, change.attribution)
    image = Incoming(change.name or (row.name if row else row_id), data, row_id, *described, known_by_id=True)
    image.id = image.id or change.image or (row.image_id if row else "")
    image.columns, image.types = columns.fitted(change.columns, about["columns"] if about else {})
    held = [name for name, size in (about["features"] if about else {}).items() if size]
    usual = [name for name in held if name in feature_names(store.settings) and not (row and row.image_id == image.id)]
    wanted = extraction.targets(store, usual if change.features is None else change.features)
    if row and row.external_id is None:  # Its name becomes its id first, so that the change finds it.
        images.add(store, collection, [Incoming(row.name, external_id=row_id, known_by_id=True, id=row.image_id)])
    if isinstance(refusal := images.add(store, collection, [image])[0], BadInput):
        raise refusal
    if wanted and (error := infer(extract_features, wanted, [image.id])[0]):
        raise BadImage(error)
    return show(store, collection, row_id)


def remove(store: Store, collection: str, row_id: str) -> dict[str, Any]:
    """Other rows that share its picture keep it."""
    row = _only_row(store, collection, row_id)
    rows.remove(store, collection, [row.id])
    return catalogue.shown(row)
