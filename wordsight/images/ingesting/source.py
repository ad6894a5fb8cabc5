"""What a kind of source is made of, and what it is given to read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wordsight.errors import BadInput
from wordsight.formats.archives import is_archive, unpack
from wordsight.images.schemas import IngestParams
from wordsight.jobs.run import Run
from wordsight.store import files
from wordsight.store.incoming import Incoming
from wordsight_client.folders import is_image_name


@dataclass
class IngestInput:
    run: Run
    params: IngestParams

    @property
    def is_upload(self) -> bool:
        return files.is_id(self.params.source)

    @cached_property
    def path(self) -> Path:
        """Like `run.path`, but an uploaded folder stays the archive that it came as."""
        if not self.is_upload:
            return self.run.path(self.params.source)
        file = files.describe(self.run.store, self.params.source, even_withdrawn=True)
        return files.download(self.run.store, file, self.run.scratch / "source")

    @property
    def is_address(self) -> bool:
        """Whether the source is something like `s3://...`, and so has no `path`."""
        return "://" in self.params.source

    @property
    def is_one_image(self) -> bool:
        return not self.is_address and is_image_name(self.path.name) and not self.path.is_dir()

    @property
    def source_name(self) -> str:
        """What the source is known by from one ingest to the next. One image counts as part of its folder."""
        name = self.params.source_name or self.params.source
        return (name.rpartition("/")[0] or name) if self.is_one_image else name.rstrip("/")

    @cached_property
    def image_folder(self) -> Path | None:
        """The `images` parameter as a local folder."""
        if not self.params.images:
            return None
        if "://" in self.params.images:
            raise BadInput("--images takes a folder or an archive, not an s3:// prefix.")
        if (path := self.run.path(self.params.images)).is_dir():
            return path
        if not is_archive(path):
            raise BadInput(f"{path.name}: --images takes a folder or an archive.")
        unpack(path, folder := self.run.scratch / "images", self.run.settings)
        return folder


class Source(NamedTuple):
    takes: Callable[[IngestInput], bool]
    images: Callable[[IngestInput], Iterator[Incoming]]
    """Streams them, in the same order each time."""
    options: tuple[str, ...] = ()
    """Which of the parameters `images`, `in_place` and `id_column` it has a use for."""
