"""Finding a word's images on the web, in a folder or in a stored collection."""

import unicodedata
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from wordsight.errors import BadInput
from wordsight.images import catalogue, extraction
from wordsight.images.ingesting.loading import load_all
from wordsight.images.ingesting.local_files import read_file
from wordsight.images.ingesting.recognising import recognise
from wordsight.images.schemas import Selection
from wordsight.images.search import Query, SearchOptions, nearest_images
from wordsight.jobs.run import Run
from wordsight.sources.failures import FetchFailed
from wordsight.sources.hits import Hit
from wordsight.sources.services import SEARCH_SERVICES
from wordsight.store import images, versions
from wordsight.store.incoming import Incoming
from wordsight.words.groundings import Key
from wordsight.words.lookup import siglip_vectors
from wordsight_client.folders import image_files, is_stray

COLLECTION = "words"
"""Holds the images that were fetched or copied for words."""

_SPARE_HITS = 5


class Found(NamedTuple):
    ids: list[str]
    """Of a word's images, best first."""
    errors: list[BadInput]
    """Why any others could not be had."""

    @property
    def passing_errors(self) -> list[FetchFailed]:
        """Those that another try could mend, such as throttling."""
        return [error for error in self.errors if isinstance(error, FetchFailed) and error.may_succeed_later]


def on_the_web(run: Run, service: str, key: Key, count: int) -> Found:
    """Later results stand in for those that a host holds back."""
    search = SEARCH_SERVICES[service]
    hits = search(*key, count, run.settings, run.check)
    found = _download(run, hits)
    if not found.passing_errors or len(hits) < count:
        return found
    more = search(*key, count + len(found.errors) + _SPARE_HITS, run.settings, run.check)
    spares = [hit for hit in more if hit not in hits]
    while spares and (wanted := count - len(found.ids)):
        added, spares = _download(run, spares[:wanted]), spares[wanted:]
        found = Found(list(dict.fromkeys(found.ids + added.ids)), found.errors + added.errors)
    return found


def _download(run: Run, hits: Sequence[Hit]) -> Found:
    """An image that is already stored under its address is not fetched again."""
    found = [
        Incoming(hit.url, None, None, hit.page or hit.url, hit.licence, hit.attribution, origin="url", address=hit.url)
        for hit in hits
    ]
    recognise(run.store, COLLECTION, None, found)
    loaded = dict(load_all(run, {rank: image for rank, image in enumerate(found) if not image.id}))
    return _keep(run, [loaded.get(rank, image) for rank, image in enumerate(found)])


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
    paths = islice(image_files(folder), count)
    return _keep(
        run, [Incoming(path.relative_to(folder.parent).as_posix()).loaded(read_file(run, str(path))) for path in paths]
    )


def _keep(run: Run, loaded: Sequence[Incoming]) -> Found:
    ids, errors = [], []
    for image, result in zip(loaded, images.add(run.store, COLLECTION, loaded), strict=True):
        if isinstance(result, BadInput):
            errors.append(result if isinstance(result, FetchFailed) else type(result)(f"{image.name}: {result}"))
        else:
            ids.append(image.id)
    return Found(list(dict.fromkeys(ids)), errors)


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
