"""The feature that texts are searched in: the built-in similarity model's vector of each."""

import hashlib
from collections.abc import Sequence

from sqlalchemy import Connection, exists, select

from wordsight.encoders.arrays import Floats
from wordsight.inference.operations import Infer
from wordsight.similarity.embeddings import search_vectors
from wordsight.similarity.models import choose
from wordsight.store import features, tables, versions
from wordsight.store.sql import batched
from wordsight.store.store import Store
from wordsight.store.versions import Version

FEATURE = "sentence"
_MODEL = "default@built-in"


def current(store: Store) -> Version:
    """The version that this release and these settings compute."""
    identity = choose(store, _MODEL).search_version
    digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
    return versions.register(store, "text", FEATURE, digest, {"encoder": store.settings.text_encoder, "at": identity})


def superseded(store: Store) -> list[Version]:
    stored = [version for version in versions.every(store, "text") if version.name == FEATURE]
    return [version for version in stored if version.id < current(store).id]


def encode(infer: Infer, texts: list[str]) -> Floats:
    return search_vectors(infer, _MODEL, texts)


def stored(store: Store, infer: Infer, texts: Sequence[str]) -> Floats:
    """[n, dim]. Those that are missing or damaged are encoded, and stored."""
    return features.text_vectors(store, FEATURE, current(store).version, texts, lambda some: encode(infer, some))


def remove_unused(connection: Connection, entities: set[str]) -> None:
    """Delete every version's vectors of those texts that no row holds any more. `compact` reclaims their bytes."""
    version, feature = tables.feature_versions.c, tables.features.c
    ours = select(version.id).where(version.subject == "text", version.name == FEATURE)
    unused = tables.features.delete().where(
        feature.version_id.in_(ours), ~exists().where(tables.texts.c.entity == feature.entity)
    )
    for batch in batched(sorted(entities)):
        connection.execute(unused.where(feature.entity.in_(batch)))
