"""Extracting features while a request waits."""

from wordsight.images import extraction
from wordsight.inference.operations import operation
from wordsight.store import versions
from wordsight.store.store import Store


def _cost_s(features: list[str], _image_id: str) -> float:
    return 0.2 * len(features)


@operation(_cost_s)
def extract_features(store: Store, features: list[str], image_ids: list[str]) -> list[str | None]:
    """Store these versions of features for each image, and give its error or None."""
    errors = extraction.fill(store, [versions.lookup(store, feature) for feature in features], image_ids)
    return [str(error) if (error := errors.get(image_id)) else None for image_id in image_ids]
