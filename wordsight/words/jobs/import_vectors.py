"""`import-vectors`: stream a file of word vectors into the store as one language's."""

import hashlib
import unicodedata
from itertools import islice
from pathlib import Path
from typing import Any

from wordsight.encoders.arrays import Floats
from wordsight.errors import BadInput
from wordsight.formats.vectors import read_vectors
from wordsight.jobs.kind import Kind
from wordsight.jobs.run import Run
from wordsight.store.sql import batched
from wordsight.store.versions import Version
from wordsight.words import vectors
from wordsight.words.schemas import MAX_WORD_CHARS, ImportVectorsParams

WORDS_A_SHARD = 16_000


def import_vectors(run: Run, params: ImportVectorsParams) -> dict[str, Any]:
    if params.file is None:
        vectors.remove(run.store, params.lang)
        return {"lang": params.lang, "notes": [f"Words of {params.lang} are now embedded by the encoder."]}
    path = run.path(params.file)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(f"{params.limit}/".encode())).hexdigest()[:12]
    version = vectors.register(run.store, params.lang, digest)
    try:
        read, too_long, dimensions = _store_all(run, path, version, params.limit)
    except BadInput:
        vectors.discard(run.store, version)
        raise
    if not (stored := vectors.size(run.store, version)):
        raise BadInput(f"{path.name}: there are no word vectors in it")
    vectors.serve(run.store, params.lang, version)

    notes = [f"Imported {stored:,} words of {params.lang}, with {dimensions} dimensions."]
    if repeated := read - too_long - stored:
        notes.append(f"{repeated:,} more repeat an earlier word, or differ from it only in case. The first was kept.")
    if too_long:
        notes.append(f"{too_long:,} tokens of over {MAX_WORD_CHARS} characters were left out.")
    spaces = vectors.spaces(run.store)
    if apart := [lang for lang, space in spaces.items() if space.id != spaces[params.lang].id]:
        notes.append(f"To compare them with {', '.join(apart)}, run `wordsight vectors align`.")
    return {
        "lang": params.lang,
        "version": digest,
        "words": stored,
        "dimensions": dimensions,
        "read": read,
        "notes": notes,
    }


def _store_all(run: Run, path: Path, version: Version, limit: int | None) -> tuple[int, int, int]:
    """How many entries were read, how many of them were too long, and their dimensions."""
    read = too_long = dimensions = 0
    for batch in batched(islice(read_vectors(path), limit), WORDS_A_SHARD):
        entries: dict[str, Floats] = {}
        for word, vector in batch:
            if len(word) > MAX_WORD_CHARS:
                too_long += 1
            else:
                entries.setdefault(unicodedata.normalize("NFC", word).lower(), vector)
        vectors.add(run.store, version, entries)
        read, dimensions = read + len(batch), len(batch[0][1])
        run.report(stage="importing", completed=read, of=limit)
    return read, too_long, dimensions


KIND = Kind(ImportVectorsParams, finish=import_vectors, scope="admin")
