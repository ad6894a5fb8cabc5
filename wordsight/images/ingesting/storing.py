"""Putting loaded entries and their labels in a collection."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from wordsight.errors import BadInput
from wordsight.images.ingesting.entries import Entry
from wordsight.images.ingesting.loading import load_all
from wordsight.jobs.run import Run
from wordsight.store import images
from wordsight.store.images import Incoming
from wordsight.store.sql import storable
from wordsight.store.store import Store

T = TypeVar("T")

GROUP_IMAGES = 64
GROUP_BYTES = 64 << 20


class Stored(NamedTuple):
    id: str
    new: bool
    """Whether the collection gained the image, or a label for it."""


def bring_in(run: Run, collection: str, entries: Sequence[Entry]) -> list[Stored | BadInput]:
    """Load and store each entry that the collection does not hold yet."""
    held = _already_held(run.store, collection, entries)
    results: dict[int, Stored | BadInput] = {index: stored for index, stored in enumerate(held) if stored}
    wanted = {index: entry for index, entry in enumerate(entries) if index not in results}
    for group in in_groups(load_all(run, wanted)):
        group.sort(key=lambda loaded: loaded[0])
        added = add(run.store, collection, [(entries[index], content) for index, content in group])
        results |= zip((index for index, _ in group), added, strict=True)
    return label(run.store, entries, [results[index] for index in range(len(entries))])


def in_groups(contents: Iterable[tuple[T, bytes | BadInput]]) -> Iterator[list[tuple[T, bytes | BadInput]]]:
    """As many as are worth one transaction, and no more than are safe to hold."""
    group, size = [], 0
    for owner, content in contents:
        group.append((owner, content))
        size += len(content) if isinstance(content, bytes) else 0
        if len(group) == GROUP_IMAGES or size >= GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _already_held(store: Store, collection: str, entries: Sequence[Entry]) -> list[Stored | None]:
    """The image that an earlier ingest downloaded for each entry. Local files are cheap to read again, and change."""
    names = [entry.name for entry in entries if entry.origin != "path"]
    rows = images.named(store, collection, names) if names else []
    latest = {(row.name, url): row for row in rows for url in (row.url, None)}

    def held(entry: Entry) -> Stored | None:
        row = latest.get((storable(entry.name), entry.url and storable(entry.url)))
        is_current = row and row.created_at >= entry.changed_at and (row.licence or not entry.licence)
        return Stored(row.image_id, new=False) if row and is_current and entry.origin != "path" else None

    return [held(entry) for entry in entries]


def add(store: Store, collection: str, contents: Sequence[tuple[Entry, bytes | BadInput]]) -> list[Stored | BadInput]:
    loaded = [_incoming(entry, content) if isinstance(content, bytes) else content for entry, content in contents]
    added = iter(images.add(store, collection, [image for image in loaded if isinstance(image, Incoming)]))

    def result(image: Incoming | BadInput) -> Stored | BadInput:
        if isinstance(image, BadInput):
            return image
        return is_new if isinstance(is_new := next(added), BadInput) else Stored(image.id, is_new)

    return [result(image) for image in loaded]


def _incoming(entry: Entry, data: bytes) -> Incoming:
    location = entry.address if entry.origin == "bucket-in-place" else None
    return Incoming(entry.name, data, entry.external_id, entry.url, entry.licence, entry.attribution, location)


def label(store: Store, entries: Sequence[Entry], results: Sequence[Stored | BadInput]) -> list[Stored | BadInput]:
    """Keep the labels of the entries that were stored."""
    pairs = zip(entries, results, strict=True)
    labelled = [(entry, result.id) for entry, result in pairs if entry.labels and isinstance(result, Stored)]
    kept = images.annotations(store, [image_id for _, image_id in labelled])
    fresh: defaultdict[str, list[tuple[str, str, Any]]] = defaultdict(list)
    for entry, image_id in labelled:
        for kind, value in entry.labels.items():
            if {"kind": kind, "source": entry.labelled_in, "value": value} not in kept.get(image_id, ()):
                fresh[entry.labelled_in].append((image_id, kind, value))
    for source, labels in fresh.items():
        images.annotate(store, source, labels)
    changed = {image_id for labels in fresh.values() for image_id, _, _ in labels}
    return [
        Stored(result.id, True) if isinstance(result, Stored) and result.id in changed else result for result in results
    ]
