"""Image search on Openverse."""

from pydantic import BaseModel

from wordsight.settings import Settings
from wordsight.sources.hits import CredentialsRefused, Hit, call, phrase
from wordsight.sources.limits import Check, Limit
from wordsight.sources.openverse_tokens import bearer_token
from wordsight.sources.wikimedia import prefer_thumbnail

# What a caller without a token may ask for. Asking for more is answered with 401.
_PAGE_SIZE = 20
_MAX_PAGES = 12


class _Result(BaseModel):
    url: str | None = None
    thumbnail: str | None = None
    width: int | None = None
    foreign_landing_url: str | None = None
    creator: str | None = None
    license: str | None = None
    license_version: str | None = None
    attribution: str | None = None


class _Reply(BaseModel):
    page_count: int
    results: list[_Result]


def search(word: str, lang: str, count: int, settings: Settings, check: Check = lambda: None) -> list[Hit]:
    """Up to `count` distinct images, best first. Openverse knows no languages, so the word is searched as it is."""
    if not (quoted := phrase(word)):
        return []
    hits: dict[str, Hit] = {}
    for page in range(1, _MAX_PAGES + 1):
        reply = _ask({"q": quoted, "page": page, "page_size": _PAGE_SIZE}, settings, check)
        for result in reply.results:
            # Openverse's own thumbnails count against its quota, so they come last.
            if image := prefer_thumbnail(result.url, result.width) if result.url else result.thumbnail:
                attribution = result.attribution or result.creator
                hits.setdefault(image, Hit(image, result.foreign_landing_url, _licence(result), attribution))
        if len(hits) >= count or page >= reply.page_count:
            break
    return list(hits.values())[:count]


def _ask(query: dict[str, str | int], settings: Settings, check: Check) -> _Reply:
    def ask_with(token: str | None) -> _Reply:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        limit = Limit("openverse-api", at_once=2, per_minute=100 if token else 20)
        url = f"{settings.openverse_url.rstrip('/')}/images/"
        return call(url, query, _Reply, limit, settings, check, headers=headers)

    token = bearer_token(settings, check)
    try:
        return ask_with(token)
    except CredentialsRefused:
        if settings.openverse_client_id:
            return ask_with(bearer_token(settings, check, refused=token))
        if not token:
            raise
        raise CredentialsRefused(
            "Openverse refuses WORDSIGHT_OPENVERSE_TOKEN. A token lasts 12 hours: set WORDSIGHT_OPENVERSE_CLIENT_ID "
            "and WORDSIGHT_OPENVERSE_CLIENT_SECRET instead, and it is renewed."
        ) from None


def _licence(result: _Result) -> str | None:
    """`by-sa` and `2.0` are `CC BY-SA 2.0`."""
    if not result.license:
        return None
    name = {"cc0": "CC0", "pdm": "Public Domain Mark"}.get(result.license, f"CC {result.license.upper()}")
    return f"{name} {result.license_version or ''}".strip()
