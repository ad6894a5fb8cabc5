"""What a job's own code is given to work with."""

import math
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import func, select

from wordsight.errors import NotFound
from wordsight.inference.operations import in_process
from wordsight.jobs.inputs import allowed_folders, check_path
from wordsight.jobs.rows import JobRow, item_key
from wordsight.store import files, uses
from wordsight.store.store import Store
from wordsight.store.tables import chunks, items, jobs

T = TypeVar("T")


class Interrupted(BaseException):
    """The job was cancelled, or another worker has its chunk. Not an Exception, so that no handler swallows it."""


class Run(ExitStack):
    """One try at one chunk."""

    def __init__(self, store: Store, job: JobRow, stop: threading.Event) -> None:
        super().__init__()
        self.store = store
        self.settings = store.settings
        self.infer = in_process(store)
        self.job_id: str = job.id
        self.submitted_at: float = job.retried_at or job.created_at
        """When the job was submitted, or last retried."""
        self.progress: dict[str, Any] = job.progress or {}
        """What was reported before this chunk began, and by it."""
        self._trusted = job.trusted
        # Those of the server that took the job: whoever runs it may have other settings.
        self._allowed_folders = allowed_folders(store) if job.allowed_folders is None else job.allowed_folders
        self._stop = stop
        self._has_items = bool(job.total)

    def check(self) -> None:
        """Raise if the work is no longer wanted. Costs nothing: call it in every long loop."""
        if self._stop.is_set():
            raise Interrupted

    def report(self, **progress: Any) -> None:
        """Add JSON to the job's `progress`, from its plan or finish. Bars show `stage`, `completed` and `of`."""
        self.check()
        self.progress |= progress
        with self.store.db.write() as connection:
            connection.execute(jobs.update().where(jobs.c.id == self.job_id).values(progress=self.progress))

    def in_parts(self, work: Sequence[T], stage: str, least: int) -> Iterator[Sequence[T]]:
        """A step's work in up to ten parts, with progress, if it is all that the job has to do. Otherwise it is whole.

        Counts move only when a chunk ends, so a job of one chunk would show nothing until its end.
        """
        size = max(least, math.ceil(len(work) / 10))
        alone = select(func.count()).where(chunks.c.job_id == self.job_id).scalar_subquery() == 1
        query = select(jobs.c.progress).where(jobs.c.id == self.job_id, jobs.c.done == 0, alone)
        if len(work) <= size or not (job := self.store.db.first(query)):
            yield work
            return
        self.progress = job.progress or {}
        for start in range(0, len(work), size):
            self.report(stage=stage, completed=start, of=len(work))
            yield work[start : start + size]
        # From here the counts tell.
        for name in ("stage", "completed", "of"):
            del self.progress[name]
        self.report()

    def use(self, references: Iterable[str]) -> None:
        """Keep these feature versions from `compact` until the job ends."""
        with self.store.db.write() as connection:
            uses.record(connection, self.job_id, references)

    @cached_property
    def scratch(self) -> Path:
        """A folder that goes when this try ends."""
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="wordsight-")))

    def path(self, reference: str) -> Path:
        """A local file or folder for an `Input` parameter."""
        if not files.is_id(reference):
            return self.permit(Path(reference))
        file = files.describe(self.store, reference, even_withdrawn=True)
        path = files.download(self.store, file, Path(tempfile.mkdtemp(dir=self.scratch)))
        if not file.is_folder:
            return path
        from wordsight.formats.archives import unpack

        folder = Path(tempfile.mkdtemp(dir=self.scratch)) / path.stem
        folder.mkdir()
        unpack(path, folder, self.settings)
        path.unlink()
        return folder

    def permit(self, path: Path) -> Path:
        """Check a path that was reached through an input, since a link or `..` can lead out of an allowed folder."""
        if not self._trusted and not path.resolve().is_relative_to(self.scratch.resolve()):
            check_path(str(path), self._allowed_folders)
        return path

    def save(self, path: Path) -> str:
        """Store an output, and return the id that `/v1/files/ID` serves it by."""
        return files.save(self.store, path, path.name, maker=self.job_id)

    def is_planned(self, key: str) -> bool:
        """Whether an earlier plan left the item with this `Item.key`, so that a costly plan can pass over it."""
        query = select(items.c.id).where(items.c.job_id == self.job_id, items.c.key == item_key(key))
        return self._has_items and self.store.db.first(query) is not None

    def results(self) -> Iterator[tuple[str, str, Any]]:
        """Each item's name, status and data, in the order planned."""
        query = select(items.c.id, items.c.name, items.c.status, items.c.data).where(items.c.job_id == self.job_id)
        for page in self.store.db.pages(query, items.c.id, size=64):
            self.check()
            yield from ((row.name, row.status, row.data) for row in page)

    def save_checkpoint(self, data: bytes) -> None:
        self.check()
        self.store.objects.put(checkpoint_key(self.job_id), data)

    def load_checkpoint(self) -> bytes | None:
        """What an earlier try last saved."""
        try:
            return self.store.objects.get(checkpoint_key(self.job_id))
        except NotFound:
            return None


def checkpoint_key(job_id: str) -> str:
    return f"checkpoints/{job_id}"
