"""The addresses of Wikimedia's files. They are known by their path, which mirrors keep."""

import re
from urllib.parse import urlsplit

THUMBNAIL_WIDTH = 330
"""One of the standard widths. Others are refused."""

_ORIGINAL = re.compile(r"(?P<wiki>/wikipedia/[\w-]+)/(?P<folder>[0-9a-f]/[0-9a-f]{2})/(?P<name>[^/]+\.(?P<type>\w+))")
_THUMBNAIL = re.compile(r"/wikipedia/[\w-]+/thumb/.+")
_THUMBNAIL_NAMES = {
    **dict.fromkeys(("jpg", "jpeg", "png", "gif"), "{width}px-{name}"),
    **dict.fromkeys(("svg", "webp"), "{width}px-{name}.png"),
    **dict.fromkeys(("tif", "tiff"), "lossy-page1-{width}px-{name}.jpg"),
}


def is_original(url: str) -> bool:
    return bool(_ORIGINAL.fullmatch(urlsplit(url).path))


def is_thumbnail(url: str) -> bool:
    return bool(_THUMBNAIL.fullmatch(urlsplit(url).path))


def prefer_thumbnail(url: str, width: int | None) -> str:
    """The standard thumbnail of an original that is `width` pixels wide, if it has one. Any other URL is kept."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    file = _ORIGINAL.fullmatch(parts.path)
    if not file or file["type"].lower() not in _THUMBNAIL_NAMES or (width and width <= THUMBNAIL_WIDTH):
        return url
    name = _THUMBNAIL_NAMES[file["type"].lower()].format(width=THUMBNAIL_WIDTH, name=file["name"])
    return parts._replace(path=f"{file['wiki']}/thumb/{file['folder']}/{file['name']}/{name}").geturl()
