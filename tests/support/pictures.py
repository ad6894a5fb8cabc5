"""Small pictures that differ by seed, and a store filled with them without running a model."""

import io

import numpy as np
from PIL import Image

from wordsight.images import extraction
from wordsight.store import features, images


def jpeg(seed, size=(96, 64)):
    blotches = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), dtype=np.uint8)
    encoded = io.BytesIO()
    Image.fromarray(blotches).resize(size, Image.Resampling.BICUBIC).save(encoded, "JPEG")
    return encoded.getvalue()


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
