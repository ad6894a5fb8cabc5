"""Reading the words in a photo."""

from typing import Any

from flask import request
from pydantic import ValidationError

from wordsight.errors import BadInput
from wordsight.reading.ocr_results import OcrResponse
from wordsight.reading.other_engines import rerank_ocr
from wordsight.reading.schemas import ReadOptions, ReadResponse
from wordsight.reading.service import read
from wordsight.schemas.base import describe
from wordsight_web.backend import Backend
from wordsight_web.bodies import uploaded_image
from wordsight_web.routing import route


@route("POST", "/v1/read", scope="score", reply=ReadResponse, upload="image")
def read_photo(backend: Backend, query: ReadOptions) -> dict[str, Any]:
    """Find and recognise the words in a photo, and re-rank those in doubt. The photo is not stored.

    In a multipart request the options may be form fields. `lexicon` has an entry on each line.
    """
    _, photo = uploaded_image(backend.store.settings)
    form = request.form.to_dict() if request.mimetype == "multipart/form-data" else {}
    return read(backend.store, backend.infer, photo, _options(query, form))


@route("POST", "/v1/rerank/ocr", scope="score", reply=OcrResponse, upload="image")
def rerank_engine_result(backend: Backend, query: ReadOptions) -> dict[str, Any]:
    """Re-rank what another OCR engine read in a photo, keeping its boxes and lines. The photo is not stored.

    The form field `result` is hOCR, or a JSON list of `{"text", "score", "box", "line"}`.
    Options are as for `/v1/read`.
    """
    _, photo = uploaded_image(backend.store.settings)
    form = request.form.to_dict()
    if (result := form.pop("result", None)) is None:
        raise BadInput("result: the form has no field of this name.")
    return rerank_ocr(backend.store, backend.infer, photo, result, _options(query, form))


def _options(query: ReadOptions, form: dict[str, str]) -> ReadOptions:
    try:
        return ReadOptions.model_validate(query.model_dump() | form)
    except ValidationError as error:
        raise BadInput(describe(error)) from None
