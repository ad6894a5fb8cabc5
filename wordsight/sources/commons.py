"""Image search on Wikimedia Commons. Wikidata says what a word of another language depicts."""

import re
from collections.abc import Iterator, Mapping
from html.parser import HTMLParser
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from wordsight.errors import Unavailable
from wordsight.settings import Settings
from wordsight.sources.hits import Hit, call, phrase
from wordsight.sources.limits import Check, Limit
from wordsight.sources.wikimedia import THUMBNAIL_WIDTH

_PAGE_SIZE = 50
_MAX_ORIGINAL_BYTES = 5 << 20
_ORIGINAL_TYPES = ("image/jpeg", "image/png", "image/webp", "image/gif")
_WIKIDATA_LANGS = {"no": "nb"}
_BUSY = re.compile(rb'\{\s*"error"\s*:\s*\{[^{}]*"code"\s*:\s*"(maxlag|ratelimited|cirrussearch-too-busy-error)"')


class _Field(BaseModel):
    value: Any = ""


class _File(BaseModel):
    url: str | None = None
    thumburl: str | None = None
    descriptionurl: str | None = None
    mime: str = ""
    size: int = 0
    sha1: str | None = None
    # PHP writes an empty map as a list.
    extmetadata: Annotated[dict[str, _Field], BeforeValidator(lambda fields: fields or {})] = {}


class _Page(BaseModel):
    index: int = 0
    imageinfo: list[_File] = []


class _Query(BaseModel):
    pages: list[_Page] = []


class _Match(BaseModel):
    language: str = ""
    text: str = ""


class _Entity(BaseModel):
    id: str
    label: str = ""
    match: _Match = _Match()


class _Reply(BaseModel):
    error: dict[str, Any] | None = None
    query: _Query = _Query()
    more: dict[str, str | int] | None = Field(default=None, alias="continue")
    search: list[_Entity] = []


def api_limit(settings: Settings) -> Limit:
    """Wikimedia's terms, which cover Commons and Wikidata together."""
    return Limit("wikimedia-api", at_once=3, per_minute=200 if settings.contact else 10)


def search(word: str, lang: str, count: int, settings: Settings, check: Check = lambda: None) -> list[Hit]:
    """Up to `count` distinct images, best first. Files that depict a foreign word come before files that name it."""
    if not (quoted := phrase(word)):
        return []
    entity = None if lang == "en" else _entity(word, lang, settings, check)
    hits: dict[str, Hit] = {}
    for terms in (f"haswbstatement:P180={entity}", quoted) if entity else (quoted,):
        for file in _files(terms, count, settings, check):
            if hit := _hit(file):
                hits.setdefault(file.sha1 or hit.url, hit)
            if len(hits) == count:
                return list(hits.values())
    return list(hits.values())


def _ask(url: str, query: Mapping[str, str | int], settings: Settings, check: Check) -> _Reply:
    query = {"format": "json", "formatversion": 2, **query}
    reply = call(
        url, query, _Reply, api_limit(settings), settings, check, is_busy=lambda body: bool(_BUSY.search(body))
    )
    if reply.error:
        raise Unavailable(f"image search failed: {reply.error.get('code')}: {reply.error.get('info')}")
    return reply


def _entity(word: str, lang: str, settings: Settings, check: Check) -> str | None:
    """Only the word itself, in its own language, counts.

    Wikidata also matches beginnings (`gato` finds `Gatorade`) and other languages (Spanish `pie` finds the pastry).
    """
    lang = _WIKIDATA_LANGS.get(lang, lang)
    query = {"action": "wbsearchentities", "search": word, "language": lang, "strictlanguage": "1", "type": "item"}
    for entity in _ask(settings.wikidata_url, query, settings, check).search:
        is_word = (entity.match.text or entity.label).casefold() == word.casefold()
        if is_word and entity.match.language.partition("-")[0] in (lang, "") and re.fullmatch(r"Q\d+", entity.id):
            return entity.id
    return None


def _files(terms: str, count: int, settings: Settings, check: Check) -> Iterator[_File]:
    query: dict[str, str | int] = {
        "action": "query",
        "generator": "search",
        "gsrnamespace": 6,
        "gsrsearch": f"filetype:bitmap {terms}",
        "gsrlimit": min(_PAGE_SIZE, count + 5),
        "prop": "imageinfo",
        "iiprop": "url|size|mime|sha1|extmetadata",
        "iiextmetadatafilter": "LicenseShortName|LicenseUrl|Artist|Credit",
        "iiurlwidth": THUMBNAIL_WIDTH,
        "maxlag": 5,
    }
    more: dict[str, str | int] | None = {}
    # Pages may be short or hold nothing usable, but a server that continues for ever must not hold the job.
    for _ in range(10 + count // 10):
        if more is None:
            return
        reply = _ask(settings.commons_url, query | more, settings, check)
        for page in sorted(reply.query.pages, key=lambda page: page.index):
            yield from page.imageinfo[:1]
        # `iistart` is offered when only one file is left, and would go on through that file's old versions.
        more = reply.more if reply.more and "iistart" not in reply.more else None


def _hit(file: _File) -> Hit | None:
    small_original = file.mime in _ORIGINAL_TYPES and file.size <= _MAX_ORIGINAL_BYTES
    if not (url := file.thumburl or (file.url if small_original else None)):
        return None
    texts = {name: _plain_text(str(field.value or "")) for name, field in file.extmetadata.items()}
    licence = texts.get("LicenseShortName") or texts.get("LicenseUrl")
    attribution = "; ".join(filter(None, (texts.get("Artist"), texts.get("Credit"))))
    return Hit(url, file.descriptionurl, licence or None, attribution or None)


class _Text(HTMLParser):
    text = ""

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("br", "p", "div", "li", "td", "dd"):
            self.text += " "

    def handle_data(self, data: str) -> None:
        if self.cdata_elem not in ("script", "style"):
            self.text += data


def _plain_text(html: str) -> str:
    parser = _Text()
    parser.feed(html.replace("<![", "&lt;!["))  # Older parsers raise on a marked section that they do not know.
    parser.close()
    return " ".join(parser.text.split())
