"""A zip or tar archive."""

from collections.abc import Iterator
from pathlib import Path

from wordsight.errors import BadInput
from wordsight.formats.archives import archive_images
from wordsight.images.ingesting.entries import Entry
from wordsight.settings import Settings


def contents(source: Path, settings: Settings) -> Iterator[tuple[Entry, bytes | BadInput]]:
    for position, (name, content) in enumerate(archive_images(source, settings)):
        yield Entry(name, "stream", "", position), content
