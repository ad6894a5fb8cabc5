"""Answering `/v1/read`. The photo is not stored."""

import hashlib
from typing import Any

from wordsight.inference.operations import Infer
from wordsight.reading.operations import read_photos
from wordsight.reading.schemas import ReadOptions
from wordsight.rerank.models import choose
from wordsight.rerank.operations import RerankOptions
from wordsight.rerank.service import cache_scope, context_versions
from wordsight.store.store import Store


def read(store: Store, infer: Infer, photo: bytes, request: ReadOptions) -> dict[str, Any]:
    model = choose(store, request.model)
    encoder, features = context_versions(store, model, of_images=True)
    options = RerankOptions(model.pinned, request.lang, tuple(request.lexicon), request.explain, features)
    scope = ["read", encoder, features, *cache_scope(store, model, options)]
    (words,) = store.cache.through(
        scope, [hashlib.sha256(photo).hexdigest()], lambda _: infer(read_photos, options, [photo])
    )
    return {"model": model.name, "words": words}
