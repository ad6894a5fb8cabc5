"""A table with a `path` or `url` column, or a plain list of either."""

import unicodedata
from collections.abc import Iterator
from functools import cache, partial

from wordsight.errors import BadInput
from wordsight.formats.manifests import bundled_name, read_manifest
from wordsight.formats.texts import id_hint
from wordsight.images import catalogue
from wordsight.images.ingesting.local_files import LocalFiles
from wordsight.images.ingesting.source import IngestInput, Source
from wordsight.images.schemas import Selection
from wordsight.sources.addresses import without_secrets
from wordsight.store import columns
from wordsight.store.column_notes import ColumnNotes
from wordsight.store.incoming import Incoming


def images(given: IngestInput) -> Iterator[Incoming]:
    """A row with both a path and a URL is downloaded only if its file is not there."""
    folder = given.image_folder or given.path.parent
    files = LocalFiles(given.run, folder)
    is_bundled = given.image_folder is not None and folder.is_relative_to(given.run.scratch)
    selection = Selection(collection=given.params.collection)
    stored = next(iter(catalogue.column_types(given.run.store, selection).values()), {})
    kept_as, column_notes = cache(partial(columns.stored_names, types=stored)), ColumnNotes(stored)
    row = None
    for row in read_manifest(given.path, given.params.id_column):
        url = without_secrets(row.url)
        image = Incoming(row.path, None, row.id, row.page or url or None, row.licence, row.attribution)
        image.known_by_id = row.is_users_id and bool(row.id)
        cells = {column: row.cells[name] for name, column in kept_as(tuple(row.cells)).items()}
        column_notes.see(row.line, cells)
        image.columns, image.types = columns.encode(cells)
        image.line = row.line
        if row.path:
            if given.is_upload and not given.image_folder and not row.path.startswith("/") and not row.url:
                raise BadInput(
                    f"{given.path.name} was uploaded without the files that it lists. "
                    "Upload their folder too, and give it as `images`."
                )
            if listed := given.listed_files.get(unicodedata.normalize("NFC", row.path)):
                image.id, image.stamp = listed.image_id or "", listed.stamp
            found = image if image.id else files.find(image, [bundled_name(row.path) if is_bundled else row.path])
            if not (found.error and row.url):
                yield found
                continue
        image.name = url if "://" in url else f"line {row.line}: {url}".removesuffix(": ")
        image.origin, image.address = "url", row.url
        yield image if row.url else image.loaded(BadInput("the row has no path or URL"))
    given.notes += id_hint(row.cells) if row and row.id is None else []
    given.notes += column_notes.notes(given.params.id_column)


SOURCE = Source(lambda given: True, images, options=("images", "id_column"))
