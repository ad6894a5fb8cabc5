"""Small pictures that differ by seed, and a store filled with them without running a model."""

import io

import numpy as np
from PIL import Image

from wordsight.formats.images import decoded
from wordsight.images import catalogue, extraction
from wordsight.images.schemas import Selection
from wordsight.store import features, images


def jpeg(seed, size=(96, 64)):
    blotches = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), dtype=np.uint8)
    encoded = io.BytesIO()
    Image.fromarray(blotches).resize(size, Image.Resampling.BICUBIC).save(encoded, "JPEG")
    return encoded.getvalue()


def decode(data, settings, **options):
    with decoded(data, settings, **options) as image:
        return image.copy()


def write_folder(folder, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (folder / f"{seed:03}.jpg").write_bytes(jpeg(seed))
    return folder


def add_pictures(store, seeds, collection="default"):
    incoming = [images.Incoming(f"{seed:03}.jpg", jpeg(seed)) for seed in seeds]
    images.add(store, collection, incoming)
    return [image.id for image in incoming]


def vector_of(image_id):
    return np.random.default_rng(int(image_id[:8], 16)).normal(size=16).astype(np.float32)


def add_vectors(store, ids, feature="resnet50"):
    """Made-up vectors under a real feature's version, as one shard."""
    version = extraction.as_configured(store, feature)
    features.put(store, version, {image_id: vector_of(image_id) for image_id in ids})
    return version


def add_labels(store, collection, source, kind, values):
    """Give stored images, by their ids, people's labels of one kind."""
    names = {
        row.image_id: row.name for row in store.db.all(catalogue.selected(store, Selection(collection=collection)))
    }
    labelled = [
        images.Incoming(names[key], id=key, labels={kind: value}, labelled_in=source) for key, value in values.items()
    ]
    images.add(store, collection, labelled)
