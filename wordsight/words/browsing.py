"""Browsing grounded words: by spelling, by image, and across languages."""

from sqlalchemy import func, select, tuple_

from wordsight.store.store import Store
from wordsight.store.tables import groundings, word_images
from wordsight.store.versions import Version
from wordsight.words.groundings import Grounding, Key
from wordsight.words.upkeep import current

_WORDS = select(*groundings.c[Grounding._fields])


def page(store: Store, version: Version, prefix: str, lang: str | None, after: Key, limit: int) -> list[Grounding]:
    """Words that begin with `prefix`, in order, from the one after `after`."""
    query = _WORDS.where(
        current(store, version),
        groundings.c.word.startswith(prefix, autoescape=True),
        tuple_(groundings.c.word, groundings.c.lang) > after,
    )
    if lang:
        query = query.where(groundings.c.lang == lang)
    return [Grounding(*row) for row in store.db.all(query.order_by("word", "lang").limit(limit))]


def grounded_in(store: Store, version: Version, image_id: str, limit: int) -> list[Grounding]:
    """The words whose sets hold an image, first those that rank it highest."""
    query = _WORDS.join(word_images).where(current(store, version), word_images.c.image_id == image_id)
    return [Grounding(*row) for row in store.db.all(query.order_by(word_images.c.rank, "word").limit(limit))]


def counterparts(store: Store, version: Version, word: Grounding) -> list[Key]:
    """In each other language, the word that shares most images with this one, and among those its best ones."""
    own = word_images.alias()
    query = (
        select(groundings.c.word, groundings.c.lang)
        .join(word_images)
        .join(own, own.c.image_id == word_images.c.image_id)
        .where(own.c.grounding_id == word.id, current(store, version), groundings.c.lang != word.lang)
        .group_by(groundings.c.word, groundings.c.lang)
        .order_by(func.count().desc(), func.sum(func.abs(own.c.rank - word_images.c.rank)), groundings.c.word)
    )
    best: dict[str, Key] = {}
    for other, lang in store.db.all(query.limit(1000)):
        best.setdefault(lang, (other, lang))
    return list(best.values())
