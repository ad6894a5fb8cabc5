"""Pictures for pages. A browser gets only pixels that we encoded, never a stored file."""

import io
import threading

from cachetools import LRUCache, cached

from wordsight.errors import BadInput
from wordsight.formats.images import decoded
from wordsight.settings import Settings
from wordsight.store import images
from wordsight.store.store import Store

SIDES = {"small": 400, "large": 1400}
CACHE_BYTES = 32 << 20


def shrink(data: bytes, settings: Settings, size: str) -> bytes:
    """An upright JPEG that fits the size."""
    side = SIDES[size]
    with decoded(data, settings, min_side=side) as picture:
        picture.thumbnail((side, side))
        picture.info.clear()
        picture.save(encoded := io.BytesIO(), "JPEG", quality=85)
    return encoded.getvalue()


def original(store: Store, image_id: str) -> bytes:
    (data,) = images.read(store, [image_id])
    if isinstance(data, BadInput):
        raise data
    return data


def thumbnail(store: Store, image_id: str, size: str) -> bytes:
    """Kept in this process only, so that Redis holds no picture of an image that has been deleted."""
    if not images.existing(store, [image_id]):
        raise images.no_such_image(image_id)
    return _rendered(store, image_id, size)


@cached(LRUCache(CACHE_BYTES, len), key=lambda _, *picture: picture, lock=threading.Lock())
def _rendered(store: Store, image_id: str, size: str) -> bytes:
    return shrink(original(store, image_id), store.settings, size)
