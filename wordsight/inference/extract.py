"""Extracting features while a request waits."""

from typing import Any

from wordsight.store import extraction, versions
from wordsight.store.store import Store


def run(store: Store, options: dict[str, Any], image_ids: list[str]) -> list[str | None]:
    """Store `options["features"]` for each image, and give its error or None."""
    errors = extraction.fill(store, [versions.lookup(store, feature) for feature in options["features"]], image_ids)
    return [str(error) if (error := errors.get(image_id)) else None for image_id in image_ids]
