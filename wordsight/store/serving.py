"""Image features through the cache."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from wordsight.store import features, state
from wordsight.store.features import Failed
from wordsight.store.store import Store
from wordsight.store.versions import Version

# Four bytes long, so that the floats after it stay aligned.
_VECTOR = b"\0f32"


def cache_keys(store: Store, version: Version, ids: Sequence[str]) -> list[str]:
    generations = state.image_generations(store, ids)
    return [f"{generation}:{version.id}:{image_id}" for generation, image_id in zip(generations, ids, strict=True)]


def get(store: Store, version: Version, ids: Sequence[str]) -> dict[str, Any]:
    """As `features.get`. Only values are cached: what is missing or failed may arrive at any time."""
    keys = dict(zip(ids, cache_keys(store, version, ids), strict=True))
    cached = store.cache.get(list(keys.values()))
    found = {image_id: _decode(cached[key]) for image_id, key in keys.items() if key in cached}
    if len(found) < len(keys):
        stored = features.get(store, version, [image_id for image_id in keys if image_id not in found])
        store.cache.put({keys[key]: _encode(value) for key, value in stored.items() if not isinstance(value, Failed)})
        found |= stored
    return found


def present(store: Store, version: Version, ids: Sequence[str]) -> set[str]:
    """As `features.present`, for labels or text. A new value is noticed within a second."""

    def look_up(unknown: list[str]) -> list[bool]:
        stored = features.present(store, version, unknown)
        return [image_id in stored for image_id in unknown]

    scope = ["present", state.cache_namespace(store), version.id, state.last_write(store, version.id)]
    found = store.cache.through(scope, ids, look_up)
    return {image_id for image_id, has_value in zip(ids, found, strict=True) if has_value}


def _encode(value: Any) -> bytes:
    return _VECTOR + value.tobytes() if isinstance(value, np.ndarray) else orjson.dumps(value)


def _decode(data: bytes) -> Any:
    return np.frombuffer(data, "<f4", offset=len(_VECTOR)) if data.startswith(_VECTOR) else orjson.loads(data)
