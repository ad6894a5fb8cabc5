"""Image search on Openverse."""

from pydantic import BaseModel

from wordsight.settings import Settings
from wordsight.sources.hits import Hit, call, phrase
from wordsight.sources.limits import Check, Limit

# What a caller without a token may ask for. Asking for more is answered with 401.
_PAGE_SIZE = 20
_MAX_PAGES = 12


class _Result(BaseModel):
    url: str | None = None
    thumbnail: str | None = None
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
    token = settings.openverse_token
    headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
    limit = Limit("openverse-api", at_once=2, per_minute=100 if token else 20)
    url = f"{settings.openverse_url.rstrip('/')}/images/"
    hits: dict[str, Hit] = {}
    for page in range(1, _MAX_PAGES + 1):
        query: dict[str, str | int] = {"q": quoted, "page": page, "page_size": _PAGE_SIZE}
        reply = call(url, query, _Reply, limit, settings, check, headers=headers)
        for result in reply.results:
            # Thumbnails come from the API's own host and count against its quota, so originals are preferred.
            if image := result.url or result.thumbnail:
                attribution = result.attribution or result.creator
                hits.setdefault(image, Hit(image, result.foreign_landing_url, _licence(result), attribution))
        if len(hits) >= count or page >= reply.page_count:
            break
    return list(hits.values())[:count]


def _licence(result: _Result) -> str | None:
    """`by-sa` and `2.0` are `CC BY-SA 2.0`."""
    if not result.license:
        return None
    name = {"cc0": "CC0", "pdm": "Public Domain Mark"}.get(result.license, f"CC {result.license.upper()}")
    return f"{name} {result.license_version or ''}".strip()
