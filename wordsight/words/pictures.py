"""Finding a word's images on the web, in a folder or in a stored collection."""

import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import islice
from pathlib import Path

from wordsight.errors import BadInput
from wordsight.images import catalogue, extraction
from wordsight.images.schemas import Selection
from wordsight.images.search import Query, SearchOptions, nearest_images
from wordsight.jobs.run import Run
from wordsight.store import images, versions
from wordsight.store.images import Incoming
from wordsight.words.groundings import Key
from wordsight.words.lookup import siglip_vectors
from wordsight_client.folders import image_files, is_stray

COLLECTION = "words"
"""Holds the images that were fetched or copied for words."""

Found = tuple[list[str], list[BadInput]]
"""The ids of a word's images, best first, and why any others could not be had."""


def on_the_web(run: Run, service: str, key: Key, count: int) -> Found:
    """An image that is already stored under its address is not fetched again."""
    from wordsight.sources.download import downloader
    from wordsight.sources.hits import Hit

    hits: list[Hit] = import_module(f"wordsight.sources.{service}").search(*key, count, run.settings, check=run.check)
    stored: dict[str, str] = {
        row.name: row.image_id for row in images.named(run.store, COLLECTION, [hit.url for hit in hits])
    }

    def fetch(hit: Hit) -> Incoming | BadInput | str:
        if hit.url in stored:
            return stored[hit.url]
        try:
            data = downloader(run.settings).get(hit.url, check=run.check)
        except BadInput as error:
            return error
        return Incoming(hit.url, data, url=hit.page or hit.url, licence=hit.licence, attribution=hit.attribution)

    with ThreadPoolExecutor(images.IO_THREADS) as pool:
        return _keep(run, list(pool.map(fetch, hits)))


def word_folders(root: Path) -> dict[str, Path]:
    """By word. `sea_horse` also stands for `sea horse`."""
    if not root.is_dir():
        raise BadInput(f"source: {root.name} is not a folder. Give commons, openverse, collection:NAME or a folder.")
    folders = [path for path in sorted(root.iterdir()) if path.is_dir() and not is_stray(path.name)]
    if not folders:
        raise BadInput(f"source: {root.name} holds no folders. It needs one for each word, named after the word.")
    exact = {unicodedata.normalize("NFC", path.name).lower(): path for path in folders}
    return {name.replace("_", " "): path for name, path in exact.items()} | exact


def in_folder(run: Run, folder: Path, count: int) -> Found:
    from wordsight.formats.images import check_size

    def load(path: Path) -> Incoming | BadInput:
        name = path.relative_to(folder.parent).as_posix()
        try:
            check_size(run.permit(path).stat().st_size, run.settings)
            return Incoming(name, path.read_bytes())
        except (OSError, BadInput) as error:
            return BadInput(f"{name}: {getattr(error, 'strerror', error)}")

    return _keep(run, [load(path) for path in islice(image_files(folder), count)])


def _keep(run: Run, loaded: Sequence[Incoming | BadInput | str]) -> Found:
    added = iter(images.add(run.store, COLLECTION, [image for image in loaded if isinstance(image, Incoming)]))
    ids, errors = [], []
    for image in loaded:
        if isinstance(image, str):
            ids.append(image)
        elif isinstance(image, BadInput):
            errors.append(image)
        elif isinstance(refusal := next(added), BadInput):
            errors.append(type(refusal)(f"{image.name}: {refusal}"))
        else:
            ids.append(image.id)
    return list(dict.fromkeys(ids)), errors


def searchable(run: Run, collection: str) -> str:
    """The version of `siglip2` to search a collection by."""
    held = catalogue.selected(run.store, Selection(collection=collection))
    version = versions.find(run.store, "siglip2")
    if version is None or not catalogue.count(run.store, held.where(catalogue.has([version]))):
        raise BadInput(
            f"source: the images of {collection!r} have no siglip2 vectors to search. "
            f"Run `wordsight backfill --features siglip2 --collection {collection}`."
        )
    return version.reference


def in_collection(run: Run, collection: str, feature: str, words: Sequence[str], count: int) -> list[list[str]]:
    """The query is the word less a word in general, or the same few photos would come near every word."""
    spec = extraction.spec_of(run.store, versions.lookup(run.store, feature))
    queries = [Query(vector=vector) for vector in siglip_vectors(run.store, words, spec)]
    found = run.infer(nearest_images, SearchOptions(feature, collection, count), queries)
    return [[hit.id for hit in nearest] for nearest in found]
