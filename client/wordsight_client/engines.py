"""The results of OCR engines, as `/v1/rerank/ocr` takes them. They are known by their shape, not imported."""

import os
from pathlib import Path
from typing import Any

import orjson

from wordsight_client.errors import BadInput
from wordsight_client.inputs import several

_ACCEPTED = "Give RapidOCR's result, Tesseract's hOCR or image_to_data table, or a list of (box, text, score)."


def ocr_result(result: Any) -> str:
    """hOCR, or a JSON list of regions."""
    if isinstance(result, os.PathLike):
        result = Path(result).read_bytes()
    if isinstance(result, bytes):
        result = result.decode(errors="replace")
    if isinstance(result, str) and "ocr_page" in result:
        return result
    try:
        return orjson.dumps(_regions(result), option=orjson.OPT_SERIALIZE_NUMPY).decode()
    except (LookupError, TypeError, ValueError):
        raise BadInput(_ACCEPTED) from None


def photo_of(result: Any) -> Any:
    """RapidOCR's result holds its photo, in BGR."""
    if getattr(result, "img", None) is None:
        raise BadInput("Give the photo that this result was read from.")
    return result.img[..., ::-1]


def _regions(result: Any) -> list[dict[str, Any]]:
    if hasattr(result, "txts"):
        result = zip(result.boxes.tolist(), result.txts, result.scores, strict=True) if result.txts else ()
    elif isinstance(result, str):
        names, *rows = (f"{line}\t".split("\t") for line in result.splitlines())
        return _tesseract_words({name: [row[at] for row in rows] for at, name in enumerate(names) if name})
    elif isinstance(result, dict) or hasattr(result, "columns"):
        return _tesseract_words(result)
    return [{"box": box, "text": text, "score": _score(*rest[:1])} for box, text, *rest in result]


def _score(confidence: Any = None) -> float | None:
    """From a share or a percentage. Anything else, such as a log score, says nothing."""
    if confidence is None or not 0 <= (share := float(confidence)) <= 100:
        return None
    return share / 100 if share > 1 else share


def _tesseract_words(table: Any) -> list[dict[str, Any]]:
    names = ("text", "conf", "left", "top", "width", "height", "page_num", "block_num", "par_num", "line_num")
    lines: dict[tuple[Any, ...], int] = {}
    return [
        {
            "text": text,
            "score": _score(float(percent) / 100),
            "box": [int(side) for side in row[:4]],
            "line": lines.setdefault(tuple(row[4:]), len(lines)),
        }
        for text, percent, *row in zip(*(several(table[name]) for name in names), strict=True)
        if isinstance(text, str) and text.strip()
    ]
