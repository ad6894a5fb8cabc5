"""Reading request bodies, never past their limit."""

from collections.abc import Iterator
from typing import IO
from wsgiref.types import WSGIEnvironment

from flask import request
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.wsgi import get_content_length, get_input_stream

from wordsight.errors import BadInput, TooLarge
from wordsight.settings import Settings

BLOCK = 1 << 20
FORM_BYTES = 8 << 20
"""Room for a form's other fields, such as a lexicon."""
_JSON_LIMITS = (("commas and opening brackets", b",[{", 2_000_000), ("colons", b":", 500_000))


def _too_large(limit_mb: int, setting: str) -> TooLarge:
    return TooLarge(f"The request's body is over {limit_mb:,} MB ({setting}).")


def _blocks(stream: IO[bytes], limit_mb: int, setting: str) -> Iterator[bytes]:
    room = limit_mb << 20
    while block := stream.read(BLOCK):
        if (room := room - len(block)) < 0:
            raise _too_large(limit_mb, setting)
        yield block


def json_body(environ: WSGIEnvironment, settings: Settings) -> bytes:
    """Parsed, a small value takes a hundred times its bytes, so values and fields are counted first."""
    data = _whole(environ, settings.max_body_mb, "WORDSIGHT_MAX_BODY_MB")
    for name, marks, most in _JSON_LIMITS:
        if len(data) > most and sum(map(data.count, marks)) > most:
            raise TooLarge(f"The request's body has over {most:,} {name}. Send it in parts.")
    return data or b"{}"


def _whole(environ: WSGIEnvironment, limit_mb: int, setting: str) -> bytes:
    length = get_content_length(environ)
    if length is None:
        return b"".join(_blocks(get_input_stream(environ), limit_mb, setting))
    if length > limit_mb << 20:
        raise _too_large(limit_mb, setting)
    return bytes(environ["wsgi.input"].read(length))


def uploaded(limit_mb: int, setting: str) -> tuple[str | None, Iterator[bytes]]:
    """The name and content of the multipart field `file`, or else of the body itself."""
    request.max_content_length = (limit_mb << 20) + FORM_BYTES
    request.max_form_memory_size = FORM_BYTES
    try:
        if request.mimetype != "multipart/form-data":
            return None, _blocks(request.stream, limit_mb, setting)
        if (file := request.files.get("file")) is None:
            raise BadInput("file: the form has no file in a field of this name.")
        return file.filename, _blocks(file.stream, limit_mb, setting)
    except RequestEntityTooLarge:
        raise _too_large(limit_mb, setting) from None


def uploaded_image(settings: Settings) -> tuple[str | None, bytes]:
    name, blocks = uploaded(settings.max_image_mb, "WORDSIGHT_MAX_IMAGE_MB")
    return name, b"".join(blocks)
