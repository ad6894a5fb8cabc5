"""Replies as bytes."""

from typing import Any

import msgpack
import orjson
from flask import Response
from numpy.typing import NDArray

JSON = "application/json"
MSGPACK = "application/msgpack"


def encoded(value: Any, media_type: str) -> bytes:
    if media_type == MSGPACK:
        return bytes(msgpack.packb(value, default=_packed))
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def _packed(array: NDArray[Any]) -> dict[str, Any]:
    return {"shape": array.shape, "float32": array.astype("<f4", copy=False).tobytes()}


def json_response(value: Any, status: int, content_type: str = JSON) -> Response:
    return Response(encoded(value, JSON), status, content_type=content_type)
