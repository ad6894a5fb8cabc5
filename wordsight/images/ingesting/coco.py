"""A COCO or COCO-Text annotation file, with its images in a folder or on a mirror."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from wordsight.errors import BadInput
from wordsight.formats.coco import CocoImage, read_coco
from wordsight.images.ingesting.entries import Entry
from wordsight.jobs.run import Run


def entries(run: Run, source: Path, folder: Path | None) -> Iterator[Entry]:
    for position, image in enumerate(read_coco(source, warn=lambda note: run.report(notes=[note]))):
        yield Entry(
            name=image.file_name,
            origin="path" if folder else "url",
            address=_path(image, folder) if folder else _url(source, image, run.settings.coco_mirror),
            position=position,
            external_id=image.id,
            url=image.url,
            licence=image.licence,
            labels=_labels(image),
            labelled_in="coco-text" if image.words else "coco",
        )


def _path(image: CocoImage, folder: Path) -> str:
    """In the folder itself, or under it as in COCO's download (`val2017/...`). No name leads out of it."""
    written = PurePosixPath(image.file_name.replace("\\", "/"))
    names = (written, PurePosixPath(image.mirror_path or written.name), PurePosixPath(written.name))
    paths = [folder / name for name in names if not name.is_absolute() and ".." not in name.parts]
    return str(next(filter(os.path.isfile, paths), paths[0] if paths else folder))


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
