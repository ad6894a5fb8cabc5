"""Reading request bodies, never past their limit, and never many large ones into memory at once."""

import gc
from collections import Counter
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO
from wsgiref.types import WSGIEnvironment

from flask import request
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.wsgi import get_content_length, get_input_stream

from wordsight.errors import BadInput, TooLarge
from wordsight.formats.memory import MemoryPool
from wordsight.settings import Settings

HELD = "wordsight.held"
"""In the environ of a request over the network: an `ExitStack` that closes once the reply is made."""
BLOCK = 1 << 20
FORM_BYTES = 8 << 20
"""Room for a form's other fields, such as a lexicon."""
_JSON_LIMITS = (("commas and opening brackets", b",[{", 2_000_000), ("colons", b":", 500_000))
_SMALL_BODY = 100_000
_MANY_VALUES = 200_000
ROOM_WAIT_S = 30

# A large body waits on disk for its share of these.
_parsed = MemoryPool(192 << 20)
_image_files = MemoryPool(96 << 20)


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
    length = get_content_length(environ)
    if length is not None and length > settings.max_body_mb << 20:
        raise _too_large(settings.max_body_mb, "WORDSIGHT_MAX_BODY_MB")
    if length is not None and length <= _SMALL_BODY:
        return bytes(environ["wsgi.input"].read(length)) or b"{}"
    with SpooledTemporaryFile(BLOCK) as spool:
        counts: Counter[str] = Counter()
        for block in _blocks(get_input_stream(environ), settings.max_body_mb, "WORDSIGHT_MAX_BODY_MB"):
            counts.update({name: sum(map(block.count, marks)) for name, marks, _ in _JSON_LIMITS})
            spool.write(block)
        for name, _, most in _JSON_LIMITS:
            if counts[name] > most:
                raise TooLarge(f"The request's body has over {most:,} {name}. Send it in parts.")
        data = _once_there_is_room(environ, spool, _parsed, 4 * spool.tell() + 200 * counts.total())
    if counts.total() > _MANY_VALUES and HELD in environ:
        environ[HELD].callback(gc.collect)  # Python's free lists would keep most of their memory from the system.
    return data or b"{}"


def _once_there_is_room(environ: WSGIEnvironment, spool: IO[bytes], pool: MemoryPool, size: int) -> bytes:
    """The room is kept until the reply is made. A call in the caller's own process needs none."""
    if held := environ.get(HELD):
        held.enter_context(pool.share(size, ROOM_WAIT_S))
    spool.seek(0)
    return spool.read()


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
    with SpooledTemporaryFile(BLOCK) as spool:
        for block in blocks:
            spool.write(block)
        return name, _once_there_is_room(request.environ, spool, _image_files, spool.tell())
