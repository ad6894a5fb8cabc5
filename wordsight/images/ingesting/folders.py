"""A folder of images, or one image."""

from collections.abc import Iterator
from pathlib import Path

from wordsight.images.ingesting.entries import Entry
from wordsight.jobs.run import Run
from wordsight_client.folders import image_files


def entries(run: Run, source: Path) -> Iterator[Entry]:
    if not source.is_dir():
        yield Entry(source.name, "path", str(source))
        return
    for path in image_files(source, run.permit):
        yield Entry(path.relative_to(source).as_posix(), "path", str(path))
