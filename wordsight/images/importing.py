"""Vectors that were computed elsewhere: whose each one is, and which version they go into.

A stored value never changes. Vectors for images that have none join the served version; changed ones make another.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
from sqlalchemy import select

from wordsight.encoders.arrays import Floats
from wordsight.encoders.extractors.imported import imported_spec
from wordsight.encoders.specs import feature_names
from wordsight.errors import BadInput, Conflict
from wordsight.formats.feature_tables import FeatureTable
from wordsight.images import catalogue, row_service
from wordsight.images.schemas import MAX_DIMENSIONS, MAX_MAGNITUDE, Selection
from wordsight.jobs.kind import Outcome, failed
from wordsight.store import features, tables, versions
from wordsight.store.sql import batched
from wordsight.store.store import Store
from wordsight.store.versions import Version

ROUNDING = 0.01
"""Two runs of one model on one picture differ by less than this share of the vector's length."""


class CheckedTable:
    """A table whose rows have been matched with a collection's images. Rows are numbered from 1."""

    def __init__(self, store: Store, collection: str, table: FeatureTable, check: Callable[[], None]) -> None:
        self._table, self._check = table, check
        self.ids: list[str] = []
        self.images: dict[int, str] = {}
        """The image of each row that can be imported."""
        self.refusals: dict[int, Outcome] = {}
        lengths: dict[int, int] = {}
        for batch in self._batches():
            holders = _images_by_id(store, collection, [row_id for _, row_id, _ in batch])
            for number, row_id, vector in batch:
                self.ids.append(row_id)
                if refusal := _refusal(number, row_id, vector, holders.get(row_id, set()), collection):
                    self.refusals[number] = refusal
                else:
                    (self.images[number],), lengths[number] = holders[row_id], len(vector)
        if not self.ids:
            raise BadInput(f"{table.path.name}: the file has no rows of data")
        self.dimensions = self._keep_usual_length(lengths) if lengths else 0
        self._refuse_disagreements()

    def vectors(self) -> Iterator[dict[str, Floats]]:
        """In batches, by image. Of rows that share an image, the first gives its vector."""
        firsts = {image_id: number for number, image_id in reversed(self.images.items())}
        for batch in self._batches():
            rows = ((self.images.get(number, ""), number, vector) for number, _, vector in batch)
            yield {image_id: vector for image_id, number, vector in rows if firsts.get(image_id) == number}

    def _batches(self) -> Iterator[list[tuple[int, str, Floats]]]:
        for batch in batched((number, *row) for number, row in zip(count(1), self._table)):
            self._check()
            yield batch

    def _refuse(self, number: int, cause: str, detail: str) -> None:
        del self.images[number]
        self.refusals[number] = failed(cause, f"row {number}: {detail}")

    def _keep_usual_length(self, lengths: dict[int, int]) -> int:
        tally = Counter(lengths.values()).most_common(5)
        usual, rows = tally[0]
        if 2 * rows <= len(lengths):
            found = ", ".join(f"{length:,} numbers in {rows:,} rows" for length, rows in tally)
            raise BadInput(f"{self._table.path.name}: the vectors must have one length, and have {found}.")
        if usual > MAX_DIMENSIONS:
            raise BadInput(f"{self._table.path.name}: a vector may have {MAX_DIMENSIONS:,} numbers, not {usual:,}.")
        for number, length in lengths.items():
            if length != usual:
                self._refuse(number, "wrong length", f"its length is {length:,}, and the others' is {usual:,}")
        return usual

    def _refuse_disagreements(self) -> None:
        """A feature belongs to a picture. Keeping one of two vectors would serve it under the other row's id."""
        sharing: dict[str, list[int]] = {key: [] for key, rows in Counter(self.images.values()).items() if rows > 1}
        firsts: dict[str, Floats] = {}
        disputed = set()
        for batch in self._batches() if sharing else ():
            for number, _, vector in batch:
                if (image_id := self.images.get(number, "")) in sharing:
                    sharing[image_id].append(number)
                    first = firsts.setdefault(image_id, vector.copy())
                    if np.linalg.norm(vector - first) > ROUNDING * np.linalg.norm(first):
                        disputed.add(image_id)
        for numbers in map(sharing.__getitem__, disputed):
            names = ", ".join(repr(self.ids[number - 1]) for number in numbers[:5])
            for number in numbers:
                self._refuse(
                    number, "one picture, different vectors", f"{names} are one picture with different vectors"
                )


def _images_by_id(store: Store, collection: str, ids: list[str]) -> dict[str, set[str]]:
    """An image's own id, as an export gives it, is taken too."""
    found = defaultdict(set)
    for row_id, rows in row_service.find(store, collection, ids).items():
        found[row_id] = {row.image_id for row in rows}
    if others := [row_id for row_id in ids if row_id not in found and row_id.isalnum()]:
        held = catalogue.selected(store, Selection(collection=collection), by_key=True)
        for row in store.db.all(held.where(tables.members.c.image_id.in_(others))):
            found[row.image_id].add(row.image_id)
    return found


def _refusal(number: int, row_id: str, vector: Floats, image_ids: set[str], collection: str) -> Outcome | None:
    faults = [
        (not row_id, "no id", "it has no id"),
        (not image_ids, "unknown id", f"no row of {collection!r} has this id"),
        (len(image_ids) > 1, "ambiguous id", f"rows with {len(image_ids)} different pictures go by this name"),
        (not len(vector), "no vector", "it has no vector"),
        (
            not (np.abs(vector) < MAX_MAGNITUDE).all(),
            "not finite",
            "its vector holds NaN, a gap, or an infinite or vast number",
        ),
        (not vector.any(), "all zeros", "its vector is all zeros, and so is near nothing"),
    ]
    return next((failed(cause, f"row {number}: {detail}") for is_so, cause, detail in faults if is_so), None)


def check_name(store: Store, name: str) -> None:
    known = versions.find(store, name)
    if name in feature_names(store.settings) or (known and not known.is_imported):
        raise Conflict(f"name: Wordsight computes {name} itself. Import your vectors under another name.")
    if name.casefold() in catalogue.MEMBER_FIELDS:
        raise BadInput(f"name: every export has a column {name!r}. Import your vectors under another name.")


def version_to_extend(store: Store, name: str, dimensions: int) -> Version | None:
    """The served version if its vectors have this length, or else the latest one after it whose vectors do."""
    served = versions.find(store, name)
    later = [known for known in versions.every(store) if served and known.name == name and known.id > served.id]
    candidates = [served, *reversed(later)] if served else []
    return next((known for known in candidates if known.spec["dimensions"] == dimensions), None)


def changes_any(store: Store, version: Version, table: CheckedTable) -> bool:
    return any(
        not np.array_equal(stored, batch[image_id])
        for batch in table.vectors()
        for image_id, stored in features.get(store, version, list(batch)).items()
    )


def new_version(store: Store, name: str, table: CheckedTable, base: Version | None) -> Version:
    """Named by its vectors, in any order, and by the version that gives it the rest."""
    digests = (
        hashlib.blake2b(image_id.encode() + vector.astype("<f4").tobytes(), digest_size=8).digest()
        for batch in table.vectors()
        for image_id, vector in batch.items()
    )
    source = f"{sum(map(int.from_bytes, digests)):x}" + (f" over {base.version}" if base else "")
    spec = imported_spec(name, table.dimensions, source)
    return versions.register(store, "image", name, spec.version, spec.model_dump(mode="json"))


def add_missing(store: Store, version: Version, vectors: dict[str, Floats]) -> set[str]:
    """Returns the images that had no vector."""
    missing = vectors.keys() - features.present(store, version, list(vectors))
    if missing:
        features.put(store, version, {image_id: vectors[image_id] for image_id in missing})
    return missing


def carry_over(store: Store, base: Version, version: Version, check: Callable[[], None]) -> int:
    """Give a version the vectors of `base` that it has none in place of, and count them."""
    rows, carried = tables.features.alias(), 0
    lacking = select(rows.c.entity).where(rows.c.version_id == base.id, ~catalogue.has([version], rows.c.entity))
    for page in store.db.pages(lacking, rows.c.entity):
        check()
        carried += len(add_missing(store, version, features.get(store, base, [row.entity for row in page])))
    return carried
