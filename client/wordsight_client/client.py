"""The HTTP API from Python. Importing this loads no model library."""

import os
import secrets
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2
import msgpack
import numpy as np
import orjson
from numpy.typing import NDArray

from wordsight_client.calls import Caller, Json, batches, encoded, given, parsed
from wordsight_client.engines import ocr_result, photo_of
from wordsight_client.errors import BadInput, Forbidden, Unavailable, error_for
from wordsight_client.folders import IMAGE_SUFFIXES, WITH_PDFS, image_names, is_image_name
from wordsight_client.inputs import (
    ImageSource,
    Where,
    conditions,
    file_path,
    image_file,
    pair_list,
    several,
    text_list,
    text_row,
)
from wordsight_client.listings import FILES_AT_ONCE, ListedFile, stamps, write_listing

MSGPACK = "application/msgpack"


class Client(Caller):
    """Long inputs are sent in batches. Errors are raised as the `wordsight.errors` class that the server raised."""

    poll_s = 1.0
    reads_paths = False
    """Whether jobs run in this process, and so read its files where they are."""

    def similarity(self, pairs: Iterable[Sequence[str]], **options: Any) -> list[Json]:
        """A result for each pair. Options: `model`, `langs`, `explain`."""
        return list(self.results("/v1/similarity", "pairs", pair_list(pairs), options))

    def rerank(self, items: Iterable[Mapping[str, Any]], **options: Any) -> list[Json]:
        """A result for each item. Options: `model`, `lang`, `lexicon`, `explain`."""
        if options.get("lexicon") is not None:
            options["lexicon"] = list(several(options["lexicon"]))
        return list(self.results("/v1/rerank", "items", several(items), options))

    def read(self, image: ImageSource, **options: Any) -> Json:
        """The words in a photo, TIFF or PDF. Options: `model`, `lang`, `lexicon`, `min_score`, `explain`."""
        return self._with_photo("/v1/read", image, options)

    def rerank_ocr(self, result: Any, image: "ImageSource | None" = None, **options: Any) -> list[Json]:
        """RapidOCR's or Tesseract's result, re-ranked, with its boxes. Options: `model`, `lang`, `lexicon`."""
        fields = options | {"result": ocr_result(result)}
        if image is None and fields["result"] == "[]":  # RapidOCR keeps no photo when it finds no text.
            return []
        return list(self._with_photo("/v1/rerank/ocr", photo_of(result) if image is None else image, fields)["results"])

    def _with_photo(self, path: str, image: ImageSource, fields: Json) -> Json:
        form = {key: "\n".join(several(value)) if key == "lexicon" else value for key, value in given(fields).items()}
        return parsed(self._send("POST", path, files={"file": image_file(image)}, data=form))

    def embeddings(self, texts: Iterable[str], model: str = "default") -> NDArray[np.float32]:
        """A unit vector for each text."""
        bodies = ({"input": batch, "model": model} for batch in batches(text_list(texts)))
        replies = (self.call("POST", "/v1/embeddings", body) for body in bodies)
        return np.array([row["embedding"] for reply in replies for row in reply["data"]], np.float32)

    def add_image(
        self,
        image: ImageSource,
        *,
        collection: str | None = None,
        name: str | None = None,
        features: Sequence[str] = (),
    ) -> str:
        """Store an image, with any `features` extracted before this returns."""
        query = given({"collection": collection, "name": name, "features": ",".join(several(features)) or None})
        return str(parsed(self._send("POST", "/v1/images", files={"file": image_file(image)}, params=query))["id"])

    def features(
        self,
        features: Sequence[str],
        *,
        images: Iterable[str] = (),
        ids: Iterable[str | int] = (),
        collection: str | None = None,
        words: Iterable[tuple[str, str]] = (),
    ) -> list[Json]:
        """A result for each image id, then each id of yours, then each (word, language). Vectors are NumPy arrays."""
        options = given({"features": list(several(features)), "collection": collection})
        subjects: dict[str, Iterable[Any]] = {
            "images": several(images),
            "ids": several(ids),
            "words": ({"text": w, "lang": lang} for w, lang in pair_list(words)),
        }
        bodies = ({field: batch, **options} for field in subjects for batch in batches(subjects[field]))
        replies = (self._send("POST", "/v1/features", json=body, headers={"Accept": MSGPACK}) for body in bodies)
        return [row for reply in replies for row in msgpack.unpackb(reply.content, object_hook=_array)["results"]]

    def vectors(self, images: Iterable[str], feature: str, *, collection: str | None = None) -> NDArray[np.float32]:
        """One matrix with a row for each image id, or for each of your ids in `collection`. Raises if any lacks it."""
        results = (
            self.features([feature], ids=images, collection=collection)
            if collection
            else self.features([feature], images=images)
        )
        if absent := [row["id"] for row in results if row["features"][feature]["status"] != "present"]:
            raise BadInput(f"{len(absent)} of these images lack {feature}, the first being {absent[0]}. Backfill it.")
        return np.array([row["features"][feature]["value"] for row in results], np.float32)

    def import_features(self, name: str, path: str | os.PathLike[str], collection: str, **options: Any) -> Json:
        """Load a Parquet file of `id` and `vector` as a feature. Takes the command's options, and returns the job."""
        return self._succeeded(self.wait(self.submit_import(name, path, collection=collection, **options)))

    def submit_import(
        self, name: str, path: str | os.PathLike[str], switch: bool | None = None, **options: Any
    ) -> Json:
        """Unless `switch` says, changed vectors are served if this key may do that."""
        name, _, version = name.partition("@")
        params = {"name": name, "version": version or None, "file": self.stage(path), **options}
        if switch is None:
            with suppress(Forbidden):
                return self.submit("import-features", params | {"switch": True}, resume=True)
        return self.submit("import-features", params | {"switch": switch}, resume=True)

    def search(self, text: str | None = None, *, photo: "ImageSource | None" = None, **options: Any) -> list[Json]:
        """The rows nearest to a text, `vector`, stored `image`, your `id`, or a `photo`, which is not stored.

        With `word`, the rows that show it. Options: `collection`, `where`, `feature`, `limit`.
        """
        options["where"] = conditions(options.get("where") or ()) or None
        if getattr(options.get("vector"), "ndim", 1) == 2 and len(options["vector"]) == 1:
            options["vector"] = options["vector"][0]
        if photo is not None:
            if given({"text": text} | {name: options.get(name) for name in ("word", "image", "id", "vector")}):
                raise BadInput("Search by a photo or by something else, not by both.")
            reply = self._send("POST", "/v1/search/photo", files={"file": image_file(photo)}, params=given(options))
            return list(parsed(reply)["results"])
        return list(self.call("POST", "/v1/search", given({"text": text, **options}))["results"])

    def correct(self, image_id: str, corrections: Any = None, *, words: Any = None) -> Json:
        """Correct an image's `text`, by `{"text", "was"}` or `{"text", "box"}`, or by giving all its `words`."""
        body = {
            name: list(several(value)) for name, value in given({"corrections": corrections, "words": words}).items()
        }
        return self.call("POST", f"/v1/images/{segment(image_id)}/corrections", body)

    def lexicon(self, collection: str) -> list[str]:
        """The words that people have typed into a collection's images."""
        return list(self.call("GET", f"/v1/collections/{segment(collection)}/lexicon")["words"])

    def duplicates(self, collection: str | None = None, *, where: Where = (), **options: Any) -> list[Json]:
        """Groups of copies of one picture, each with its `names` and `rows`. Takes the command's options."""
        params = {"collection": collection, "where": conditions(where), **options}
        return self.duplicate_groups(self.run("duplicates", params))

    def duplicate_groups(self, job: Json) -> list[Json]:
        """What a `duplicates` job found."""
        reply = self._send("GET", f"/v1/files/{segment(job['result']['file'])}")
        return [orjson.loads(line) for line in reply.content.splitlines()]

    def add_texts(self, rows: Any, collection: str, *, column: str | None = None, id_column: str | None = None) -> Json:
        """Store texts, records, a data frame, or the table at a `Path`. A row whose id is stored already is updated."""
        if isinstance(rows, str) and rows.endswith((".csv", ".tsv", ".jsonl", ".parquet", ".xlsx", ".txt")):
            raise BadInput(f"Give Path({rows[:200]!r}) to store a file's rows, or put it in a list to store this text.")
        if isinstance(rows, os.PathLike):
            params = {"table": self.stage(rows), "collection": collection, "column": column, "id_column": id_column}
            job = self.run("add-texts", params)
            return {**job["result"], "failed": job["counts"]["failed"], "job": job["id"]}
        total: Json = {"external_ids": [], "added": 0, "updated": 0, "unchanged": 0}
        for batch in batches(text_row(row, column, id_column) for row in several(rows)):
            reply = self.call("POST", f"/v1/texts/{segment(collection)}/rows", {"rows": batch})
            for name in total:
                total[name] += reply[name]
        return total

    def search_texts(self, text: str, collection: str, *, where: Where = (), **options: Any) -> list[Json]:
        """The stored texts that are most like this one, best first. Options: `limit`, `model`."""
        body = given({"text": text, "collection": collection, "where": conditions(where), **options})
        return list(self.call("POST", "/v1/texts/search", body)["results"])

    def texts(self, collection: str, where: Where = ()) -> Iterator[Json]:
        """Rows with their `external_id`, `text` and `columns`, last changed first."""
        return self._pages(f"/v1/texts/{segment(collection)}/rows", "texts", {"where": conditions(where)})

    def update_text(
        self, external_id: str | int, collection: str, *, text: str | None = None, columns: Json | None = None
    ) -> None:
        """Change a stored row's text, or some of its columns."""
        row = given({"external_id": external_id, "text": text, "columns": columns})
        self.call("POST", f"/v1/texts/{segment(collection)}/rows", {"rows": [row], "only_update": True})

    def delete_texts(self, external_ids: Iterable[str | int], collection: str) -> int:
        path, ids = f"/v1/texts/{segment(collection)}/delete", batches(several(external_ids))
        return sum(self.call("POST", path, {"external_ids": batch}, repeatable=False)["texts"] for batch in ids)

    def text_collections(self) -> list[Json]:
        return list(self.call("GET", "/v1/texts")["collections"])

    def delete_text_collection(self, collection: str) -> int:
        return int(self.call("DELETE", f"/v1/texts/{segment(collection)}", repeatable=False)["texts"])

    def upload(self, path: str | os.PathLike[str], *, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> str:
        """Send a file, or a folder's images or files with other `suffixes`, and return the id to give a job."""
        path = file_path(path).resolve()
        if not path.is_dir():
            return self._upload(path, path.name, is_folder=False)
        names = image_names(path, suffixes=suffixes)
        return self._upload_folder(path.name, {name: f"{path}/{name}" for name in names})

    def _upload_folder(self, name: str, files: Mapping[str, str], listed: Iterable[ListedFile] = ()) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "folder.tar")
            with tarfile.open(archive, "w") as tar:
                write_listing(tar, listed)
                for inner, path in files.items():
                    # A broken link goes as a link, so that it fails alone and by name.
                    tar.dereference = Path(path).exists()
                    tar.add(path, inner)
            return self._upload(archive, f"{name}.tar", is_folder=True)

    def upload_changes(
        self,
        collection: str,
        files: Mapping[str, str],
        rename: Callable[[str], str] = str,
        only_listed: Iterable[str] = (),
    ) -> str:
        """Send files, given by their rows' names, as one folder. Those that the collection holds are only listed."""
        listed, found = [ListedFile(name, 0, None) for name in only_listed], stamps(files)
        for batch in (found[start : start + FILES_AT_ONCE] for start in range(0, len(found), FILES_AT_ONCE)):
            held = self.call("POST", "/v1/files/held", {"collection": collection, "files": batch})["images"]
            listed += [ListedFile(*file, image_id) for file, image_id in zip(batch, held, strict=True)]
        unsent = {file.name for file in listed if file.image_id}
        changed = {rename(name): path for name, path in files.items() if name not in unsent}
        return self._upload_folder("images", changed, listed)

    def stage(self, path: str | os.PathLike[str]) -> str:
        """What to give a job as an input: the path itself if the job will run here, otherwise the id of an upload."""
        return str(file_path(path).resolve()) if self.reads_paths else self.upload(path)

    def ingest(
        self, source: str | os.PathLike[str], *, images: str | os.PathLike[str] | None = None, **options: Any
    ) -> Json:
        """Ingest a folder, archive, table or s3:// prefix, and return the ended job. Options are those of the command.

        A server cannot see the files that a table's paths name, so give their folder as `images`.
        """
        if options.get("features") is not None:
            options["features"] = [name for name in several(options["features"]) if name != "none"]
        inputs = self.ingest_inputs(source, images, options.get("collection") or "default")
        return self.run("ingest", inputs | options)

    def ingest_inputs(
        self, source: str | os.PathLike[str], images: str | os.PathLike[str] | None, collection: str
    ) -> Json:
        """An upload is known by its path here, so that the next one from there updates its rows."""
        inputs = {"source": str(source), "images": images and self.stage(images)}
        if isinstance(source, str) and "://" in source:
            return inputs
        path = file_path(source).resolve()
        if path.is_dir() and not self.reads_paths:
            names = list(image_names(path, suffixes=WITH_PDFS))
            files = {name: f"{path}/{name}" for name in names if is_image_name(name)}
            pdfs = (name.encode(errors="replace").decode() for name in names if name not in files)
            staged = self.upload_changes(collection, files, only_listed=pdfs)
        else:
            staged = self.stage(path)
        return inputs | {"source": staged, "source_name": str(path)}

    def _upload(self, path: Path, name: str, *, is_folder: bool) -> str:
        with path.open("rb") as file:
            reply = self._send("POST", "/v1/files", file=file, params={"name": name[-200:], "folder": is_folder})
        return str(parsed(reply)["id"])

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
        body = {"kind": kind, "params": given(params or {}), "resume": resume}
        return parsed(self._send("POST", "/v1/jobs", json=body, headers={"Idempotency-Key": secrets.token_hex(16)}))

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
        return self._succeeded(self.wait(self.submit(kind, params), progress))

    @staticmethod
    def _succeeded(job: Json) -> Json:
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

    def images(self, collection: str | None = None, *, where: Where = ()) -> Iterator[Json]:
        """Rows with their image's id, their name, your id, their source and their other columns, newest first."""
        return self._pages("/v1/images", "images", {"collection": collection, "where": conditions(where)})

    def collections(self) -> list[Json]:
        """Each collection's size and columns, and how many of its images have each feature."""
        return list(self.call("GET", "/v1/collections")["collections"])

    def row(self, collection: str, row_id: str | int) -> Json:
        return self.call("GET", "/v1/rows", collection=collection, id=row_id)

    def put_row(
        self,
        collection: str,
        row_id: str | int,
        columns: Mapping[str, Any] | None = None,
        *,
        image: "ImageSource | None" = None,
        **fields: Any,
    ) -> Json:
        """Add a row or change it. Fields: `name`, `url`, `licence`, `attribution`, `features`."""
        change, query = (
            given({"columns": columns and dict(columns), **fields}),
            {"collection": collection, "id": row_id},
        )
        if image is None:
            return parsed(self._send("PATCH", "/v1/rows", json=change, params=query))
        query["row"] = encoded(change).decode()
        return parsed(self._send("POST", "/v1/rows", files={"file": image_file(image)}, params=query))

    def remove_row(self, collection: str, row_id: str | int) -> Json:
        return self.call("DELETE", "/v1/rows", repeatable=False, collection=collection, id=row_id)

    def prune(self, collection: str, until: str | None = None) -> Json:
        """Forget the rows that were changed or removed, and delete the images that only they held."""
        return self.call("DELETE", f"/v1/collections/{segment(collection)}/history", until=until)

    def models(self) -> list[Json]:
        return list(self.call("GET", "/v1/models")["models"])

    def promote(self, model: str, *, task: str | None = None, alias: str = "default") -> Json:
        return self.call("POST", f"/v1/models/{segment(model)}/promote", given({"task": task, "alias": alias}))

    def roll_back(self, alias: str = "default", *, task: str | None = None) -> Json:
        return self.call("POST", f"/v1/models/{segment(alias)}/rollback", given({"task": task}), repeatable=False)


def segment(name: str) -> str:
    """A name as one part of a URL's path."""
    return quote(name, safe="@")


def _array(value: Json) -> Any:
    return np.frombuffer(value["float32"], "<f4").reshape(value["shape"]).copy() if "float32" in value else value
