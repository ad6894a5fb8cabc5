"""A zip or tar archive. A caption, class or JSON file beside an image gives its columns, as in a WebDataset."""

from collections.abc import Iterator
from typing import Any

from wordsight.formats.archives import archive_files, is_archive
from wordsight.formats.sidecars import Sidecars
from wordsight.images.ingesting.source import IngestInput, Source
from wordsight.sources.addresses import without_secrets
from wordsight.store import columns
from wordsight.store.incoming import Incoming


def images(given: IngestInput) -> Iterator[Incoming]:
    unsent = dict(given.listed_files)
    with Sidecars(given.path, given.run.settings) as sidecars:
        for name, content in archive_files(given.path, given.run.settings, given.takes):
            image = _described(name, sidecars.cells(name))
            image.stamp = listed.stamp if (listed := unsent.pop(name, None)) else None
            yield image.loaded(content)
    for name, file in unsent.items():
        if given.takes(name) and file.image_id:
            yield Incoming(name, id=file.image_id, stamp=file.stamp)


def _described(name: str, cells: dict[str, Any]) -> Incoming:
    image = Incoming(name)
    if isinstance(cells.get("url"), str):
        image.url = without_secrets(cells.pop("url"))
    if isinstance(cells.get("id"), str | int):
        image.external_id = str(cells.pop("id"))
    image.columns, image.types = columns.encode(cells)
    return image


SOURCE = Source(lambda given: is_archive(given.path), images)
