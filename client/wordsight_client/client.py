"""The HTTP API from Python. Importing this loads no model library."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordsight_client.calls import Json, batches, given, parsed, segment
from wordsight_client.engines import ocr_result, photo_of
from wordsight_client.image_calls import ImageCalls
from wordsight_client.inputs import (
    ImageSource,
    image_file,
    pair_list,
    several,
    text_list,
)
from wordsight_client.text_calls import TextCalls


class Client(ImageCalls, TextCalls):
    """Long inputs are sent in batches. Errors are raised as the `wordsight.errors` class that the server raised."""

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

    def models(self) -> list[Json]:
        return list(self.call("GET", "/v1/models")["models"])

    def promote(self, model: str, *, task: str | None = None, alias: str = "default") -> Json:
        return self.call("POST", f"/v1/models/{segment(model)}/promote", given({"task": task, "alias": alias}))

    def roll_back(self, alias: str = "default", *, task: str | None = None) -> Json:
        return self.call("POST", f"/v1/models/{segment(alias)}/rollback", given({"task": task}), repeatable=False)
