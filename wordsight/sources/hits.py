"""What the image search services share: the shape of a result, and how their APIs are called."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode

from pydantic import BaseModel, ValidationError

from wordsight.errors import Unavailable
from wordsight.schemas.base import describe
from wordsight.settings import Settings
from wordsight.sources.download import downloader
from wordsight.sources.failures import FetchFailed
from wordsight.sources.limits import Check, Limit

M = TypeVar("M", bound=BaseModel)


class Hit(NamedTuple):
    """An image that a search found. Every field is plain text."""

    url: str
    page: str | None
    licence: str | None
    attribution: str | None


class CredentialsRefused(Unavailable):
    """The service answers 401. Other words would fare no better."""


def phrase(word: str) -> str:
    """A word in quotes, so that a search engine finds no operator in it. Empty if nothing is left to search for."""
    words = word.translate(dict.fromkeys(map(ord, '"“”„\\*?~'), " ")).split()
    return f'"{" ".join(words)}"' if words else ""


def call(
    url: str,
    query: Mapping[str, str | int],
    reply: type[M],
    limit: Limit,
    settings: Settings,
    check: Check,
    *,
    headers: Mapping[str, str] | None = None,
    form: Mapping[str, str] | None = None,
    is_busy: Callable[[bytes], bool] = lambda body: False,
) -> M:
    url = f"{url}?{urlencode(query)}" if query else url
    try:
        body = downloader(settings).get(url, check=check, limit=limit, headers=headers, form=form, is_busy=is_busy)
        return reply.model_validate_json(body)
    except FetchFailed as error:
        raise (CredentialsRefused if error.status == 401 else Unavailable)(f"image search failed: {error}") from None
    except ValidationError as error:
        raise Unavailable(f"image search gave an unexpected reply: {describe(error)}") from None
