"""A list of URLs."""

import re
from collections.abc import Iterator
from pathlib import Path

from wordsight.formats.urls import read_urls
from wordsight.images.ingesting.entries import Entry

_SECRETS = re.compile(
    r"(?<=://)[^/?#]*@|(?<=[?&])(x-amz-[\w-]+|x-goog-[\w-]+|awsaccesskeyid|signature|sig|access_token|api_?key)=[^&#]*&?",
    re.IGNORECASE,
)


def entries(source: Path) -> Iterator[Entry]:
    """An image is named by its URL, less any login or signature in it."""
    for link in read_urls(source):
        public = _without_secrets(link.url)
        yield Entry(
            name=public if "://" in public else f"line {link.line}: {public}".removesuffix(": "),
            origin="url",
            address=link.url,
            position=link.line,
            external_id=link.id,
            url=link.page or public,
            licence=link.licence,
            attribution=link.attribution,
        )


def _without_secrets(url: str) -> str:
    public, removed = _SECRETS.subn("", url)
    return public.rstrip("?&") if removed else url
