"""The HTTP API from Python. Importing this loads no model library."""

import os
import re
import secrets
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO, Any, Self
from urllib.parse import quote

import httpx2
import msgpack
import numpy as np
import orjson
from numpy.typing import NDArray

from wordsight.errors import BadInput, Unavailable, error_for
from wordsight.formats.folders import image_files

Json = dict[str, Any]
ImageSource = bytes | str | os.PathLike[str]

BATCH_ITEMS = 1000
BATCH_BYTES = 4 << 20
MSGPACK = "application/msgpack"
_PASSING = (429, 502, 503, 504)


class Client:
    """Long inputs are sent in batches. Errors are raised as the `wordsight.errors` class that the server raised."""

    poll_s = 1.0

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

    def similarity(self, pairs: Iterable[Sequence[str]], **options: Any) -> list[Json]:
        """A result for each pair. Options: `model`, `langs`, `explain`."""
        return list(self.results("/v1/similarity", "pairs", pairs, options))

    def rerank(self, items: Iterable[Mapping[str, Any]], **options: Any) -> list[Json]:
        """A result for each item. Options: `model`, `lang`, `lexicon`, `explain`."""
        return list(self.results("/v1/rerank", "items", items, options))

    def read(self, image: ImageSource, **options: Any) -> Json:
        """The words in a photo. Options: `model`, `lang`, `lexicon`, `explain`."""
        name, data = _image(image)
        form = {key: "\n".join(value) if key == "lexicon" else value for key, value in _given(options).items()}
        return _json(self._send("POST", "/v1/read", files={"file": (name, data)}, data=form))

    def embeddings(self, texts: Iterable[str], model: str = "default") -> NDArray[np.float32]:
        """A unit vector for each text."""
        replies = (self.call("POST", "/v1/embeddings", {"input": batch, "model": model}) for batch in _batches(texts))
        return np.array([row["embedding"] for reply in replies for row in reply["data"]], np.float32)

    def add_image(self, image: ImageSource, *, collection: str | None = None, features: Sequence[str] = ()) -> str:
        """Store an image, from its bytes or its path, with any `features` extracted before this returns."""
        query = _given({"collection": collection, "features": ",".join(features) or None})
        return str(_json(self._send("POST", "/v1/images", files={"file": _image(image)}, params=query))["id"])

    def features(
        self, features: Sequence[str], *, images: Iterable[str] = (), words: Iterable[tuple[str, str]] = ()
    ) -> list[Json]:
        """A result for each image id, then for each (word, language). Vectors are NumPy arrays."""
        subjects: dict[str, Iterable[Any]] = {
            "images": images,
            "words": ({"text": w, "lang": lang} for w, lang in words),
        }
        bodies = ({field: batch, "features": features} for field in subjects for batch in _batches(subjects[field]))
        replies = (self._send("POST", "/v1/features", json=body, headers={"Accept": MSGPACK}) for body in bodies)
        return [row for reply in replies for row in msgpack.unpackb(reply.content, object_hook=_array)["results"]]

    def vectors(self, images: Iterable[str], feature: str) -> NDArray[np.float32]:
        """One matrix with a row for each image id. Raises if any image lacks the feature."""
        results = self.features([feature], images=images)
        if absent := [row["id"] for row in results if row["features"][feature]["status"] != "present"]:
            raise BadInput(f"{len(absent)} of these images lack {feature}, the first being {absent[0]}. Backfill it.")
        return np.array([row["features"][feature]["value"] for row in results], np.float32)

    def search(self, text: str | None = None, **options: Any) -> list[Json]:
        """The nearest images. Options: `image` in place of the text, `collection`, `feature`, `limit`."""
        return list(self.call("POST", "/v1/search", _given({"text": text, **options}))["results"])

    def upload(self, path: str | os.PathLike[str]) -> str:
        """Send a file, or a folder of images, for a job to read, and return the id to give as its parameter."""
        path = Path(path).resolve()
        if not path.is_dir():
            return self._upload(path, path.name, is_folder=False)
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "folder.tar")
            with tarfile.open(archive, "w") as tar:
                for image in image_files(path):
                    # A broken link goes as a link, so that it fails alone and by name.
                    tar.dereference = image.exists()
                    tar.add(image, image.relative_to(path))
            return self._upload(archive, f"{path.name}.tar", is_folder=True)

    def _upload(self, path: Path, name: str, *, is_folder: bool) -> str:
        with path.open("rb") as file:
            reply = self._send("POST", "/v1/files", file=file, params={"name": name[-200:], "folder": is_folder})
        return str(_json(reply)["id"])

    def download(self, file_id: str, path: str | os.PathLike[str]) -> None:
        """Save a job's output. `path` is replaced only once the whole file has arrived."""
        partial = Path(f"{path}.partial")
        try:
            with (
                closing(self._send("GET", f"/v1/files/{segment(file_id)}", stream=True)) as reply,
                partial.open("wb") as file,
            ):
                file.writelines(reply.iter_bytes())
            partial.replace(path)
        except httpx2.TransportError as error:
            raise Unavailable(f"The download from {self._http.base_url.host} broke off: {error}") from None
        finally:
            partial.unlink(missing_ok=True)

    def submit(self, kind: str, params: Mapping[str, Any] | None = None, *, resume: bool = False) -> Json:
        """Start a job. A retry of this call cannot start it twice."""
        body = {"kind": kind, "params": _given(params or {}), "resume": resume}
        return _json(self._send("POST", "/v1/jobs", json=body, headers={"Idempotency-Key": secrets.token_hex(16)}))

    def job(self, job_id: str) -> Json:
        return self.call("GET", f"/v1/jobs/{segment(job_id)}")

    def wait(self, job: Json | str, progress: Callable[[Json], None] | None = None) -> Json:
        """The job once it has ended, however it ended. `progress` is given each state on the way."""
        job_id, pause = job if isinstance(job, str) else job["id"], 0.02
        while True:
            state = self.job(job_id)
            if progress:
                progress(state)
            if state["status"] not in ("queued", "running"):
                return state
            time.sleep(pause := min(pause * 1.3, self.poll_s))

    def run(
        self, kind: str, params: Mapping[str, Any] | None = None, progress: Callable[[Json], None] | None = None
    ) -> Json:
        """Submit a job and wait for it. Raises if it fails as a whole; failed items are in its `counts`."""
        job = self.wait(self.submit(kind, params), progress)
        if job["status"] != "succeeded":
            raise error_for(
                job["error_status"] or 500, f"Job {job['id']} {job['status']}. {job['error'] or ''}".strip()
            )
        return job

    def cancel(self, job_id: str) -> Json:
        return self.call("POST", f"/v1/jobs/{segment(job_id)}/cancel")

    def retry(self, job_id: str) -> Json:
        return self.call("POST", f"/v1/jobs/{segment(job_id)}/retry")

    def jobs(self, **filters: Any) -> Iterator[Json]:
        """Newest first. Filters: `status`, `kind`."""
        return self._pages("/v1/jobs", "jobs", filters)

    def items(self, job_id: str, status: str | None = None) -> Iterator[Json]:
        return self._pages(f"/v1/jobs/{segment(job_id)}/items", "items", {"status": status})

    def images(self, collection: str | None = None) -> Iterator[Json]:
        """The id, name, source and licence of stored images, newest first."""
        return self._pages("/v1/images", "images", {"collection": collection})

    def models(self) -> list[Json]:
        return list(self.call("GET", "/v1/models")["models"])

    def promote(self, model: str, *, task: str | None = None, alias: str = "default") -> Json:
        return self.call("POST", f"/v1/models/{segment(model)}/promote", _given({"task": task, "alias": alias}))

    def roll_back(self, alias: str = "default", *, task: str | None = None) -> Json:
        return self.call("POST", f"/v1/models/{segment(alias)}/rollback", _given({"task": task}), repeatable=False)

    def call(self, method: str, path: str, body: Any = None, *, repeatable: bool = True, **query: Any) -> Json:
        """Any route, with a JSON body and query parameters. One that is not `repeatable` is never sent twice."""
        return _json(self._send(method, path, json=body, params=_given(query), repeatable=repeatable))

    def results(self, path: str, field: str, items: Iterable[Any], options: Mapping[str, Any]) -> Iterator[Json]:
        """Stream any number of items through a scoring route, in order and all by the same model."""
        options, sent = _given(options), 0
        for batch in _batches(items):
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
            parts["content"] = _encode(json)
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


def segment(name: str) -> str:
    """A name as one part of a URL's path."""
    return quote(name, safe="@")


def _renumbered(message: str, field: str, offset: int) -> str:
    """Count items from the start of the input, not of their batch."""
    return re.sub(rf"\b{field}\[(\d+)\]", lambda found: f"{field}[{int(found[1]) + offset}]", message)


def _failure(reply: httpx2.Response) -> Exception:
    reply.read()
    ours = reply.headers.get("Content-Type") == "application/problem+json"
    return error_for(reply.status_code, _json(reply)["detail"] if ours else f"The server answered {reply.status_code}.")


def _json(reply: httpx2.Response) -> Json:
    return dict(orjson.loads(reply.content))


def _encode(body: Any) -> bytes:
    try:
        return orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError as error:
        raise BadInput(f"This cannot be sent as JSON: {error}") from None


def _given(options: Mapping[str, Any]) -> Json:
    return {name: value for name, value in options.items() if value is not None}


def _batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    batch: list[Any] = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(_encode(item))
        if len(batch) == BATCH_ITEMS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _image(image: ImageSource) -> tuple[str, bytes]:
    return ("image", image) if isinstance(image, bytes) else (Path(image).name, Path(image).read_bytes())


def _array(value: Json) -> Any:
    return np.frombuffer(value["float32"], "<f4").reshape(value["shape"]).copy() if "float32" in value else value
