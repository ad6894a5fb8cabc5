"""Extracting the features that stored images lack."""

from collections import defaultdict
from collections.abc import Sequence

from wordsight.encoders.specs import ExtractorSpec, configured, feature_names
from wordsight.errors import BadInput
from wordsight.store import features, images, versions
from wordsight.store.features import Failed
from wordsight.store.sql import batched
from wordsight.store.store import Store
from wordsight.store.versions import Version

IMAGES_AT_ONCE = 64


def as_configured(store: Store, reference: str) -> Version:
    """The version that `name@version` names, or that the settings describe for `name`."""
    if "@" in reference:
        return versions.lookup(store, reference)
    spec = configured(reference, store.settings)
    return versions.register(store, "image", spec.name, spec.version, spec.model_dump(mode="json"))


def as_served(store: Store, name: str) -> Version:
    """The served version of a feature. On a store that has none yet, the configured one becomes it."""
    return versions.find(store, name) or as_configured(store, name)


def targets(store: Store, references: Sequence[str]) -> list[Version]:
    """What to extract for these features: as configured, and also as served until someone switches."""
    for reference in references:
        if "@" not in reference:
            configured(reference, store.settings)  # Refuse a misspelt name before any other is registered.
    wanted = [as_configured(store, reference) for reference in references]
    served = [as_served(store, reference) for reference in references if "@" not in reference]
    return list(dict.fromkeys(wanted + served))


def spec_of(store: Store, version: Version) -> ExtractorSpec:
    """The settings' own spec where it is the same version, since its model may have moved to another folder."""
    stored = ExtractorSpec.model_validate(version.spec)
    if version.name in feature_names(store.settings):
        current = configured(version.name, store.settings)
        return current if current.version == version.version else stored
    return stored


def lacking(store: Store, wanted: Sequence[Version], ids: Sequence[str]) -> dict[str, tuple[Version, ...]]:
    """For each image that lacks any of these versions, the ones that it lacks."""
    present = {version: features.present(store, version, ids) for version in wanted}
    gaps = {image_id: tuple(version for version in wanted if image_id not in present[version]) for image_id in ids}
    return {image_id: gap for image_id, gap in gaps.items() if gap}


def fill(store: Store, wanted: Sequence[Version], ids: Sequence[str]) -> dict[str, BadInput | None]:
    """Extract and store what is missing. Returns, for each image that needed work, its error or None."""
    alike = defaultdict(list)
    for image_id, gap in lacking(store, wanted, ids).items():
        alike[gap].append(image_id)
    errors: dict[str, BadInput | None] = {}
    for gap, group in alike.items():
        for batch in batched(group, IMAGES_AT_ONCE):
            errors |= _extract(store, gap, batch)
    return errors


def _extract(store: Store, wanted: Sequence[Version], ids: list[str]) -> dict[str, BadInput | None]:
    from wordsight.encoders.extract import extract

    sources = images.read(store, ids)
    specs = [spec_of(store, version) for version in wanted]
    extracted = iter(extract(specs, [data for data in sources if isinstance(data, bytes)], store.settings))
    results = {
        key: data if isinstance(data, BadInput) else next(extracted) for key, data in zip(ids, sources, strict=True)
    }
    for column, version in enumerate(wanted):
        values = {key: Failed(str(row)) if isinstance(row, BadInput) else row[column] for key, row in results.items()}
        features.put(store, version, values)
    return {key: row if isinstance(row, BadInput) else None for key, row in results.items()}
