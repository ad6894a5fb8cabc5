"""A folder of images, or one image."""

from collections.abc import Iterator

from wordsight.images.ingesting.local_files import LocalFiles
from wordsight.images.ingesting.source import IngestInput, Source
from wordsight.store.incoming import Incoming
from wordsight_client.folders import WITH_PDFS, image_names


def images(given: IngestInput) -> Iterator[Incoming]:
    folder, names = given.path, image_names(given.path, given.run.permit, WITH_PDFS)
    if given.is_one_image:
        folder, names = given.path.parent, iter([given.path.name])
    files = LocalFiles(given.run, folder)
    return (files.find(Incoming(name), [name]) for name in names if given.takes(name))


SOURCE = Source(lambda given: given.path.is_dir() or given.is_one_image, images)
