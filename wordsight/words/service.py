"""The word side of `/v1/features`."""

from collections.abc import Sequence
from typing import Any

from wordsight.encoders.specs import feature_names
from wordsight.errors import BadInput
from wordsight.images.schemas import WordRef
from wordsight.images.service import entry
from wordsight.store import versions
from wordsight.store.store import Store
from wordsight.words import groundings, vectors
from wordsight.words.groundings import Key

PARTS = ("set", "mean", "max", "dispersion", "images")


def word_features(store: Store, wanted: Sequence[WordRef], features: Sequence[str]) -> list[dict[str, Any]]:
    """A feature is `text`, one of PARTS, `EXTRACTOR.PART`, or an extractor's name for its mean."""
    keys = [(word.text.strip().lower(), word.lang) for word in wanted]
    columns = {name: _text(store, keys) if name == "text" else _visual(store, keys, name) for name in features}
    missing = entry(None, None)
    return [
        {"id": f"{key[1]}:{key[0]}", "features": {name: column.get(key, missing) for name, column in columns.items()}}
        for key in keys
    ]


def _text(store: Store, keys: list[Key]) -> dict[Key, dict[str, Any]]:
    return {
        (word, lang): entry(space.version, vector)
        for lang, space in vectors.spaces(store).items()
        for word, vector in vectors.get(store, space, [word for word, own in keys if own == lang]).items()
    }


def _visual(store: Store, keys: list[Key], feature: str) -> dict[Key, dict[str, Any]]:
    extractor, _, part = feature.rpartition(".")
    if part not in PARTS:
        extractor, part = feature, "mean"
    name, _, digest = (extractor or store.settings.word_extractor).partition("@")
    version = versions.lookup(store, extractor) if digest else versions.find(store, name)
    if version is None:
        if name not in feature_names(store.settings):
            raise BadInput(f"features: a word has no {feature!r}. Choose from: {', '.join(PARTS)}, text.")
        return {}
    found = groundings.find(store, version, keys)
    values: dict[Key, Any]
    if part == "dispersion":
        values = {key: grounding.dispersion for key, grounding in found.items()}
    elif part == "images":
        ids = groundings.image_ids(store, found.values())
        values = {key: ids.get(grounding.id) for key, grounding in found.items()}
    else:
        values = groundings.vectors(
            store, version, found, "set" if part == "set" else "max" if part == "max" else "mean"
        )
    return {key: entry(f"{version.version}-{found[key].digest}", value) for key, value in values.items()}
