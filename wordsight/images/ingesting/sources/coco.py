"""A COCO or COCO-Text annotation file, with its images in a folder or on a mirror."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from wordsight.errors import BadInput
from wordsight.formats.coco import CocoImage, is_coco, read_coco
from wordsight.images.ingesting.local_files import LocalFiles
from wordsight.images.ingesting.source import IngestInput, Source
from wordsight.store.incoming import Incoming


def images(given: IngestInput) -> Iterator[Incoming]:
    run, folder = given.run, given.image_folder
    files = folder and LocalFiles(run, folder)
    for listed in read_coco(given.path, warn=lambda note: run.report(notes=[note])):
        image = Incoming(
            listed.file_name,
            external_id=listed.id,
            url=listed.url,
            licence=listed.licence or None,
            labels=_labels(listed),
            labelled_in="coco-text" if listed.words else "coco",
        )
        if listed.shares_id:
            yield image.loaded(BadInput(f"another image has the id {listed.id} too, so their labels are mixed"))
        elif not (files and folder):
            yield replace(image, origin="url", address=_url(given.path, listed, run.settings.coco_mirror))
        elif listed.shares_name:
            yield image.loaded(BadInput("an image of another size or URL has this name too, so the file may be either"))
        else:
            yield files.find(image, _places(listed, folder))


def _places(image: CocoImage, folder: Path) -> list[str]:
    """Where in the folder the image may be. No name leads out of it, or to a file of the same name in another."""
    written = PurePosixPath(image.file_name.replace("\\", "/"))
    # The folder may be one that the name begins with, or stand for the one that all names begin with.
    places = [
        PurePosixPath(*written.parts[depth:])
        for depth in range(len(written.parts))
        if not depth
        or written.parts[:depth] == folder.parts[-depth:]
        or (depth <= image.shared_depth and not _has_folder(folder, written.parts[0]))
    ]
    if image.mirror_path:  # As in COCO's download: `val2017/...`.
        places.append(PurePosixPath(image.mirror_path))
    return [str(place) for place in places if not place.is_absolute() and ".." not in place.parts]


def _has_folder(folder: Path, name: str) -> bool:
    return name not in ("/", "..") and len(name) < 256 and (folder / name).is_dir()


def _url(source: Path, image: CocoImage, mirror: str) -> str:
    if image.mirror_path:
        return f"{mirror.rstrip('/')}/{image.mirror_path}"
    if not image.url:
        raise BadInput(f"{source.name}: image {image.id} has no URL. Give the folder of images with --images.")
    return image.url


def _labels(image: CocoImage) -> dict[str, Any]:
    labels = {
        "objects": [{"label": label} for label in image.objects],
        "captions": image.captions,
        "words": [word._asdict() for word in image.words],
    }
    return {kind: value for kind, value in labels.items() if value}


SOURCE = Source(lambda given: is_coco(given.path), images, options=("images",))
