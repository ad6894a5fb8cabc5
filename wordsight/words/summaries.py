"""The mean and max of image sets. They are stored under the set's digest, so a stored one never changes."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import numpy as np

from wordsight.encoders.arrays import Floats
from wordsight.store import features, versions
from wordsight.store.store import Store
from wordsight.store.versions import Version

Summary = Literal["mean", "max"]
_SUMMARIES: dict[Summary, Callable[..., Floats]] = {"mean": np.mean, "max": np.max}


def digest_of(image_ids: Iterable[str]) -> str:
    return hashlib.sha256("".join(sorted(image_ids)).encode()).hexdigest()[:16]


def _version(store: Store, extractor: Version, which: Summary) -> Version:
    return versions.register(store, "word", f"{extractor.name}.{which}", extractor.version, {})


def stored_versions(store: Store, extractor: Version) -> list[Version]:
    found = (versions.find(store, f"{extractor.name}.{which}", extractor.version, "word") for which in _SUMMARIES)
    return [version for version in found if version]


def put(store: Store, extractor: Version, stacks: Mapping[str, Floats]) -> None:
    """Store those that are missing. `stacks` holds each set's [images, d] vectors, by its digest."""
    for which, summarise in _SUMMARIES.items():
        version = _version(store, extractor, which)
        if missing := stacks.keys() - features.present(store, version, list(stacks)):
            features.put(store, version, {digest: summarise(stacks[digest], axis=0) for digest in missing})


def get(store: Store, extractor: Version, which: Summary, digests: list[str]) -> dict[str, Floats]:
    return features.get(store, _version(store, extractor, which), digests)
