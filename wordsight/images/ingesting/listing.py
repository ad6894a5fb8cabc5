"""Telling what a source is, and turning it into a job's items."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from wordsight.errors import BadInput
from wordsight.formats.archives import is_archive, unpack
from wordsight.formats.coco import is_coco
from wordsight.images.extract_step import refused
from wordsight.images.ingesting import archives, buckets, coco, folders, storing, urls
from wordsight.images.ingesting.entries import Entry
from wordsight.images.ingesting.loading import load
from wordsight.jobs.kind import Item
from wordsight.jobs.run import Run
from wordsight.store import files
from wordsight_client.folders import is_image_name


def list_items(run: Run, source: str, collection: str, *, images: str | None, in_place: bool) -> Iterator[Item]:
    """What only this process can read (an archive, an upload) is stored now. The rest waits for any worker."""
    is_bucket = source.startswith("s3://")
    if in_place and not is_bucket:
        raise BadInput("--in-place is for an s3:// prefix. Other sources are always copied.")
    path = None if is_bucket else _local(run, source)
    reads_coco = path is not None and path.is_file() and not is_archive(path) and is_coco(path)
    if images and not reads_coco:
        raise BadInput("--images goes with a COCO or COCO-Text annotation file, and the source is not one.")
    if path is None:
        items = _for_later(buckets.entries(run.store, source, in_place=in_place))
    elif reads_coco:
        folder = _image_folder(run, images) if images else None
        items = _by_reach(run, collection, coco.entries(run, path, folder), folder)
    elif path.is_dir() or is_image_name(path.name):
        items = _by_reach(run, collection, folders.entries(run, path), path)
    elif is_archive(path):
        items = _stored_now(run, collection, archives.contents(path, run.settings))
    else:
        items = _for_later(urls.entries(path))
    if (first := next(items, None)) is None:
        name = path.name if path else source
        raise BadInput(f"{name}: no image files found (.jpg, .png, .webp, .heic, .avif, .gif, .bmp or .tif).")
    yield first
    yield from items


def _local(run: Run, reference: str) -> Path:
    """Like `run.path`, but an uploaded folder stays the archive that it came as."""
    if files.is_id(reference):
        return files.download(
            run.store, files.describe(run.store, reference, even_withdrawn=True), run.scratch / "source"
        )
    return run.path(reference)


def _image_folder(run: Run, reference: str) -> Path:
    if reference.startswith("s3://"):
        raise BadInput("--images takes a folder or an archive, not an s3:// prefix.")
    if (path := run.path(reference)).is_dir():
        return path
    if not is_archive(path):
        raise BadInput(f"{path.name}: --images takes a folder or an archive.")
    unpack(path, folder := run.scratch / "images", run.settings)
    return folder


def _by_reach(run: Run, collection: str, entries: Iterable[Entry], place: Path | None) -> Iterator[Item]:
    if place and place.is_relative_to(run.scratch):
        return _stored_now(run, collection, ((entry, load(run, entry)) for entry in entries))
    return _for_later(entries)


def _for_later(entries: Iterable[Entry]) -> Iterator[Item]:
    return (entry.item() for entry in entries)


def _stored_now(run: Run, collection: str, contents: Iterable[tuple[Entry, bytes | BadInput]]) -> Iterator[Item]:
    for group in storing.in_groups(contents):
        run.check()
        entries = [entry for entry, _ in group]
        results = storing.label(run.store, entries, storing.add(run.store, collection, group))
        for entry, result in zip(entries, results, strict=True):
            if isinstance(result, BadInput):
                outcome = refused(result)
                yield replace(entry.item(), data={"failure": [outcome.cause, outcome.detail]})
            else:
                yield replace(entry.item(), data=result._asdict())
