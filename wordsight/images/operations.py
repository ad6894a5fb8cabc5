"""Extracting features while a request waits."""

from wordsight.encoders.extractor import find_extractor
from wordsight.images import extraction
from wordsight.inference.operations import operation
from wordsight.store.store import Store
from wordsight.store.versions import Version


def _cost_s(wanted: list[Version], _image_id: str) -> float:
    return sum(find_extractor(version.spec["method"]).cost_s for version in wanted)


@operation(_cost_s)
def extract_features(store: Store, wanted: list[Version], image_ids: list[str]) -> list[str | None]:
    """Store these versions of features for each image, and give its error or None."""
    errors = extraction.fill(store, wanted, image_ids)
    return [str(error) if (error := errors.get(image_id)) else None for image_id in image_ids]
