"""Grounded words: the vocabulary, and words' images side by side."""

from flask import Response, request

from wordsight.errors import NotFound
from wordsight.images.schemas import WordRef
from wordsight.words import browsing, groundings
from wordsight.words.methods.cosine import cosines
from wordsight_web.admin.site import backend, page, parse, shown_in_page, site

PAGE_SIZE = 24
SIDE_BY_SIDE = 4


def _key(reference: str) -> groundings.Key:
    """From `lang:word`, as `/v1/features` names a word."""
    lang, _, word = reference.partition(":")
    return word.strip().lower(), lang


@site.get("/words")
def word_list() -> Response:
    store, query = backend.store, request.args
    if (version := groundings.extractor(store)) is None:
        return page("words", languages=[])
    prefix, after = query.get("prefix", "").strip().lower(), _key(query.get("after", ""))
    listed = browsing.page(store, version, prefix, query.get("lang"), after, PAGE_SIZE + 1)
    return page(
        "words",
        languages=groundings.languages(store, version),
        words=listed[:PAGE_SIZE],
        has_more=len(listed) > PAGE_SIZE,
        image_ids=groundings.image_ids(store, listed),
    )


@site.get("/words/compare")
def word() -> Response:
    """Each `word` of the query string, and the `text` and `lang` being added. One alone brings its counterparts."""
    store = backend.store
    keys = [_key(reference) for reference in request.args.getlist("word")][:SIDE_BY_SIDE]
    version = groundings.extractor(store)
    if version is None or not keys or not (found := groundings.find(store, version, keys)):
        raise NotFound("This word is not grounded, or all its images were deleted. Ground it with a `ground` job.")
    if "text" in request.args:
        with shown_in_page():
            added = parse(WordRef, request.args)
            keys.append(key := (added.text.strip().lower(), added.lang))
            if not groundings.find(store, version, [key]):
                raise NotFound(f"{key[0]!r} is not grounded in {key[1]!r}. Ground it with a `ground` job.")
    elif len(keys) == 1 and "exact" not in request.args:
        keys += browsing.counterparts(store, version, found[keys[0]])
    found = groundings.find(store, version, keys[:SIDE_BY_SIDE])
    means = groundings.vectors(store, version, found, "mean")
    first = means.get(next(iter(found)))
    return page(
        "word",
        words=list(found.values()),
        references=[f"{lang}:{text}" for text, lang in found],
        image_ids=groundings.image_ids(store, found.values()),
        likeness={} if first is None else {key: cosines(first[None], mean[None]).item() for key, mean in means.items()},
        threshold=groundings.dispersion_threshold(store),
        extractor=version.name,
        languages=groundings.languages(store, version),
        has_room=len(found) < SIDE_BY_SIDE,
    )
