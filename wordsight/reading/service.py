"""Answering `/v1/read`. The photo is not stored."""

import hashlib
from typing import Any

from wordsight.encoders.weights import revision
from wordsight.inference.operations import Infer
from wordsight.reading.operations import read_photos
from wordsight.reading.schemas import ReadOptions
from wordsight.rerank.senses import feature_references
from wordsight.rerank.service import choose, scope_of
from wordsight.store.store import Store


def read(store: Store, infer: Infer, photo: bytes, request: ReadOptions) -> dict[str, Any]:
    model = choose(store, request.model)
    references = feature_references(store) if model.reads_context else {}
    options = request.model_dump() | {"model": model.pinned, "features": references}
    encoder = revision(store.settings.text_encoder, store.settings) if model.reads_context else None
    scope = ["read", encoder, *scope_of(store, model, options)]
    (words,) = store.cache.through(
        scope, [hashlib.sha256(photo).hexdigest()], lambda _: infer(read_photos, options, [photo])
    )
    return {"model": model.name, "words": words}
