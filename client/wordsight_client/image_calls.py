"""The client's calls for images: collections, features, search and corrections."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgpack
import numpy as np
import orjson
from numpy.typing import NDArray

from wordsight_client.calls import Json, batches, encoded, given, parsed, segment
from wordsight_client.errors import BadInput, Forbidden
from wordsight_client.folders import WITH_PDFS, image_names, is_image_name
from wordsight_client.inputs import (
    ImageSource,
    Where,
    conditions,
    file_path,
    image_file,
    pair_list,
    several,
)
from wordsight_client.job_calls import JobCalls
from wordsight_client.listings import FILES_AT_ONCE, ListedFile, stamps

MSGPACK = "application/msgpack"


class ImageCalls(JobCalls):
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


def _array(value: Json) -> Any:
    return np.frombuffer(value["float32"], "<f4").reshape(value["shape"]).copy() if "float32" in value else value
