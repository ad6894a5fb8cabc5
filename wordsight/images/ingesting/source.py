"""What a kind of source is made of, and what it is given to read."""

import tempfile
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from wordsight.errors import BadInput
from wordsight.formats.archives import archive_files, is_archive, unpack
from wordsight.images.schemas import IngestParams, Stamp
from wordsight.jobs.run import Run
from wordsight.schemas.base import ImageId, describe
from wordsight.store import files
from wordsight.store.incoming import Incoming
from wordsight_client.folders import WITH_PDFS, is_image_name
from wordsight_client.listings import LISTING_FOLDER, ListedFile

_LISTING = TypeAdapter(list[tuple[str, Stamp, ImageId | None]])


@dataclass
class IngestInput:
    run: Run
    params: IngestParams
    notes: list[str] = field(default_factory=list)
    """What the source has to tell the user, once it has been read."""
    pdfs: int = 0
    """How many the source has passed over so far."""

    def takes(self, name: str) -> bool:
        """Whether a file of a folder, archive or prefix is an image. Ask once for each, since PDFs are counted."""
        self.pdfs += not (is_image := is_image_name(name)) and is_image_name(name, WITH_PDFS)
        return is_image

    @property
    def is_upload(self) -> bool:
        return files.is_id(self.params.source)

    @cached_property
    def path(self) -> Path:
        """Like `run.path`, but an uploaded folder stays the archive that it came as."""
        return self._local(self.params.source)

    def _local(self, reference: str) -> Path:
        if not files.is_id(reference):
            return self.run.path(reference)
        file = files.describe(self.run.store, reference, even_withdrawn=True)
        return files.download(self.run.store, file, Path(tempfile.mkdtemp(dir=self.run.scratch)))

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
    def _images_path(self) -> Path | None:
        if "://" in (self.params.images or ""):
            raise BadInput("--images takes a folder or an archive, not an s3:// prefix.")
        return self._local(self.params.images) if self.params.images else None

    @cached_property
    def image_folder(self) -> Path | None:
        """The `images` parameter as a local folder."""
        if (path := self._images_path) is None or path.is_dir():
            return path
        if not is_archive(path):
            raise BadInput(f"{path.name}: --images takes a folder or an archive.")
        (folder := Path(tempfile.mkdtemp(dir=self.run.scratch), path.stem)).mkdir()
        unpack(path, folder, self.run.settings)
        return folder

    @cached_property
    def listed_files(self) -> dict[str, ListedFile]:
        """What a client says of the files of the folder that it uploaded, sent or not, by their composed names."""
        archive = self._images_path or self.path
        if not (files.is_id(self.params.images or self.params.source) and is_archive(archive)):
            return {}
        members = archive_files(archive, self.run.settings, lambda name: True)
        try:
            return {
                unicodedata.normalize("NFC", name): ListedFile(name, stamp, image_id)
                for _, content in takewhile(lambda member: member[0].startswith(LISTING_FOLDER), members)
                for name, stamp, image_id in _LISTING.validate_json(content if isinstance(content, bytes) else b"")
            }
        except ValidationError as error:
            raise BadInput(f"{archive.name}: its listing is damaged: {describe(error)}") from None


class Source(NamedTuple):
    takes: Callable[[IngestInput], bool]
    images: Callable[[IngestInput], Iterator[Incoming]]
    """Streams them, in the same order each time."""
    options: tuple[str, ...] = ()
    """Which of the parameters `images`, `in_place` and `id_column` it has a use for."""
