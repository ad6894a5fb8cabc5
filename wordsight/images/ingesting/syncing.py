"""Removing the rows that a source no longer lists."""

import os
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from sqlalchemy import func, select

from wordsight.errors import BadInput, Conflict, NotFound
from wordsight.images.ingesting.repeats import Repeats
from wordsight.images.ingesting.source import IngestInput
from wordsight.store import rows
from wordsight.store.incoming import Incoming
from wordsight.store.row_matching import Member
from wordsight.store.sql import digest
from wordsight.store.tables import collections, is_current, members

MANY = 20
"""Rows. To lose fewer at once is taken for ordinary tidying."""
_ROWS_NAMED = 10

Gone = list[Any]
"""Rows, each with its `id`, `name` and `external_id`."""


class Sync:
    """Is shown all that a source lists, and then knows which of the collection's rows are left over."""

    def __init__(self, given: IngestInput, repeats: Repeats) -> None:
        self._given, self._params, self._store, self._repeats = given, given.params, given.run.store, repeats
        if self._params.sync and given.is_one_image:
            raise BadInput("--sync takes a folder, an archive, a prefix or a table, not one image.")
        self.source_key = digest(given.source_name)
        self.notes: list[str] = []
        newest = self._store.db.all(select(func.max(members.c.id)))[0][0] or 0
        self.newest_row: int = given.run.progress.get("newest_row", newest)
        """Later rows were added after the job began, and are not its to remove."""
        self._listed = array("q")
        self._listed_by_source: Counter[int | None] = Counter()
        self._present = self._new_ids = 0
        self._sources = {self.source_key}
        self._lost: dict[int, Incoming] = {}
        """Images that are still listed though their files are gone, by their rows."""

    def note(self, listed: Iterable[tuple[Incoming, Member | None]]) -> None:
        new_ids = []
        for image, row in listed:
            if self._params.sync and isinstance(image.error, NotFound):
                if row:
                    self._lost[row.id] = image
                continue
            self._present += 1
            if row:
                self._listed.append(row.id)
                # A folder and a table of its files describe them differently, and neither takes the other's place.
                has_same_id = (image.external_id or None) == row.external_id
                if has_same_id and (row.external_id or bool(image.columns) == bool(row.columns)):
                    self._listed_by_source[row.source_key] += 1
            elif image.known_by_id and not image.error:
                new_ids.append(hash(("new id", image.name_key)))
        self._new_ids += len(self._repeats.count(new_ids))

    def has_lost(self, image: Incoming, row: Member | None) -> bool:
        """Whether its file is gone. That is no failure if its row is removed."""
        return row is not None and self._lost.get(row.id) is image

    def lost_but_kept(self, gone: Gone) -> list[Incoming]:
        """Those whose rows belong to another source."""
        removed = {row.id for row in gone}
        return [image for row_id, image in self._lost.items() if row_id not in removed]

    def gone(self) -> Gone:
        """With `sync`, the source's rows that it did not list. Without, those whose file now has another id."""
        if not self._params.sync:
            return self._with_a_new_id() if self._new_ids else []
        left_over = Counter(row.source_key for page in self._left_over() for row in page)
        # A source that lists most of another's rows, as this month's table does last month's, takes its place.
        self._sources |= {key for key, size in self._listed_by_source.items() if key and size >= left_over[key]}
        if others := sum(size for key, size in left_over.items() if key not in self._sources):
            self.notes = [f"{others:,} rows that this source does not list came from elsewhere, and stay."]
        if left_over.total() == others:
            return []
        return [row for page in self._left_over() for row in page if row.source_key in self._sources]

    def _left_over(self, *narrowing: Any) -> Iterator[list[Any]]:
        owner = select(collections.c.id).where(collections.c.name == self._params.collection).scalar_subquery()
        query = select(*members.c["id", "name", "external_id", "name_key", "source_key"]).where(is_current, *narrowing)
        query = query.where(members.c.collection_id == owner, members.c.id <= self.newest_row)
        listed = np.sort(np.append(self._listed, -1).astype(np.int64))
        for page in self._store.db.pages(query, members.c.id, size=20_000):
            self._given.run.check()
            ids = np.array([row[0] for row in page])
            is_listed = listed[np.searchsorted(listed, ids).clip(max=len(listed) - 1)] == ids
            yield [page[at] for at in np.flatnonzero(~is_listed)]

    def _with_a_new_id(self) -> Gone:
        """Only where the file had one row and has one still. Otherwise the new id is one more that shares it."""
        found, shared = [], set()
        for page in self._left_over(members.c.source_key == self.source_key):
            times = self._repeats.times([key for row in page for key in (row.name_key, hash(("new id", row.name_key)))])
            found += [row for row in page if times.get(row.name_key) == times.get(hash(("new id", row.name_key))) == 1]
            shared |= {row.name for row in page if row.name_key != digest(row.name)}
        return [row for row in found if row.name not in shared]

    def objection(self, gone: Gone) -> str | None:
        """Why these rows look lost, as on a disk that is not mounted, rather than deleted."""
        if not gone or self._params.force or not self._params.sync:
            return None
        if not self._present or len(gone) > max(MANY, self._present):
            cause = f"{len(gone):,} rows would go, and only {self._present:,} files are there"
        elif folder := self._unmounted_folder(gone):
            cause = f"all that was in {folder} would go, and it is now empty or a broken link"
        else:
            return None
        return f"Nothing is removed, since {cause}. Is a disk not mounted? If this is meant, add --force."

    def _unmounted_folder(self, gone: Gone) -> str | None:
        if self._given.is_address or not (root := self._given.path).is_dir():
            return None
        for name, size in Counter(folder for row in gone for folder in PurePosixPath(row.name).parents).items():
            is_empty = size > MANY and os.path.isdir(root / name) and not any((root / name).iterdir())  # noqa: PTH112
            if is_empty or (os.path.lexists(root / name) and not (root / name).exists()):
                return str(name)
        return None

    def finish(self, gone: Gone) -> int:
        """Remove what is gone, and count it."""
        if objection := self.objection(gone):
            raise Conflict(objection)
        if lost := [self._lost[row.id] for row in gone if row.id in self._lost]:
            named = "; ".join(image.name + image.place for image in lost[:_ROWS_NAMED])
            self.notes.append(f"Of the removed rows, {len(lost):,} are still listed but have no file: {named}.")
        collection = self._params.collection
        if earlier := self._sources - {self.source_key}:
            with self._store.db.write() as connection:
                theirs = members.update().filter_by(collection_id=rows.lock_collection(connection, collection))
                theirs = theirs.where(is_current, members.c.source_key.in_(earlier))
                connection.execute(theirs.values(source_key=self.source_key))
        return rows.remove(self._store, collection, [row.id for row in gone])
