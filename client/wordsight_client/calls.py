"""Calls to any route: the key, retries, batches, pages, and replies as our errors."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, Self
from urllib.parse import quote

import httpx2
import orjson

from wordsight_client.errors import BadInput, Unavailable, error_for
from wordsight_client.inputs import plain

Json = dict[str, Any]

BATCH_ITEMS = 1000
BATCH_BYTES = 4 << 20
_PASSING = (429, 502, 503, 504)


class Caller:
    """What `Client` sends its requests with."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout_s: float = 600,
        retries: int = 5,
        transport: httpx2.BaseTransport | None = None,
    ) -> None:
        """`url` and `api_key` default to `WORDSIGHT_URL` and `WORDSIGHT_API_KEY`."""
        self.url = url or os.environ.get("WORDSIGHT_URL") or "http://127.0.0.1:8000"
        if not self.url.startswith(("http://", "https://")):
            raise BadInput("The server's address (WORDSIGHT_URL) must begin with http:// or https://")
        key = (api_key or os.environ.get("WORDSIGHT_API_KEY", "")).strip()
        self._retries = retries
        self._http = httpx2.Client(
            base_url=self.url,
            headers={b"Authorization": f"Bearer {key}".encode()} if key else {},
            timeout=httpx2.Timeout(timeout_s, connect=5),
            transport=transport,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def call(self, method: str, path: str, body: Any = None, *, repeatable: bool = True, **query: Any) -> Json:
        """Any route, with a JSON body and query parameters. One that is not `repeatable` is never sent twice."""
        return parsed(self._send(method, path, json=body, params=given(query), repeatable=repeatable))

    def results(self, path: str, field: str, items: Iterable[Any], options: Mapping[str, Any]) -> Iterator[Json]:
        """Stream any number of items through a scoring route, in order and all by the same model."""
        options, sent = given(options), 0
        for batch in batches(items):
            try:
                reply = self.call("POST", path, {field: batch, **options})
            except BadInput as error:
                raise type(error)(_renumbered(str(error), field, sent)) from None
            options["model"] = reply["model"] if "@" in reply["model"] else f"{reply['model']}@built-in"
            sent += len(batch)
            yield from reply["results"]

    def _pages(self, path: str, field: str, query: Json) -> Iterator[Json]:
        page = self.call("GET", path, limit=200, **query)
        yield from page[field]
        while page["next"]:
            page = self.call("GET", path, limit=1000, cursor=page["next"], **query)
            yield from page[field]

    def _send(
        self,
        method: str,
        path: str,
        *,
        json: Any = None,
        file: IO[bytes] | None = None,
        stream: bool = False,
        repeatable: bool = True,
        **parts: Any,
    ) -> httpx2.Response:
        if json is not None:
            parts["content"] = encoded(json)
            parts["headers"] = {"Content-Type": "application/json", **parts.get("headers", {})}
        retries = self._retries if repeatable else 0
        for attempt in range(retries + 1):
            if file:
                file.seek(0)
                parts["content"] = file
            pause = 0.1 * 2**attempt
            try:
                reply = self._http.send(self._http.build_request(method, path, **parts), stream=stream)
            except httpx2.TransportError as error:
                host = self._http.base_url.netloc.decode()
                failure: Exception = Unavailable(f"No answer from {host}: {error}. Is `wordsight serve` running there?")
            else:
                if reply.is_success:
                    return reply
                failure = _failure(reply)
                if reply.status_code not in _PASSING:
                    break
                asked = reply.headers.get("Retry-After", "")
                pause = max(pause, min(int(asked), 60)) if asked.isdecimal() else pause
            if attempt < retries:
                time.sleep(pause)
        raise failure


def _renumbered(message: str, field: str, offset: int) -> str:
    """Count items from the start of the input, not of their batch."""
    return re.sub(rf"\b{field}\[(\d+)\]", lambda found: f"{field}[{int(found[1]) + offset}]", message)


def _failure(reply: httpx2.Response) -> Exception:
    reply.read()
    ours = reply.headers.get("Content-Type") == "application/problem+json"
    return error_for(
        reply.status_code, parsed(reply)["detail"] if ours else f"The server answered {reply.status_code}."
    )


def parsed(reply: httpx2.Response) -> Json:
    return dict(orjson.loads(reply.content))


def encoded(body: Any) -> bytes:
    try:
        return orjson.dumps(body, plain, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise BadInput(f"This cannot be sent as JSON: {error}") from None


def given(options: Mapping[str, Any]) -> Json:
    return {name: value for name, value in options.items() if value is not None}


def batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    batch: list[Any] = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(encoded(item))
        if len(batch) == BATCH_ITEMS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def segment(name: str) -> str:
    """A name as one part of a URL's path."""
    return quote(name, safe="@")
