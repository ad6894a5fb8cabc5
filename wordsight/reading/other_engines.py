"""Re-ranking what another OCR engine read. Where it gave no alternatives, its boxes are recognised again for some."""

from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from wordsight.errors import BadInput
from wordsight.inference.operations import Infer, operation
from wordsight.reading.ocr_results import OcrRegion
from wordsight.reading.schemas import ReadOptions, ReadSpec
from wordsight.reading.service import spec_of
from wordsight.rerank.formats.hocr import parse_hocr
from wordsight.rerank.service import NOTHING_TO_CHOOSE
from wordsight.schemas.base import MAX_BATCH, describe
from wordsight.store.store import Store

_REGIONS: TypeAdapter[list[OcrRegion]] = TypeAdapter(Annotated[list[OcrRegion], Field(max_length=MAX_BATCH)])


class OcrPage(NamedTuple):
    photo: bytes
    regions: Sequence[OcrRegion]


def rerank_ocr(store: Store, infer: Infer, photo: bytes, result: str, options: ReadOptions) -> dict[str, Any]:
    """`result` is hOCR, or a JSON list of `OcrRegion`."""
    spec, regions = spec_of(store, options), _regions(result)
    (found,) = infer(rerank_regions, spec, [OcrPage(photo, regions)])
    results = []
    for number, (region, words) in enumerate(zip(regions, found, strict=True)):
        text = " ".join(candidates[0]["text"] for candidates in words)
        results.append(
            {
                "text": region.text if text.split() == region.text.split() else text,
                "recognised": region.text,
                "score": prod(candidates[0]["score"] for candidates in words),
                "box": region.box,
                "line": number if region.line is None else region.line,
                **({"note": NOTHING_TO_CHOOSE} if all(len(candidates) == 1 for candidates in words) else {}),
            }
        )
    return {"model": spec.reranker.removesuffix("@built-in"), "results": results}


def _regions(result: str) -> list[OcrRegion]:
    try:
        if not result.lstrip("\ufeff \t\r\n").startswith("<"):
            return _REGIONS.validate_json(result)
        words = parse_hocr(Path("result"), enumerate(result.splitlines(), 1))
        return _REGIONS.validate_python(
            [
                {"text": text, "score": score} | item.model_dump(include={"box", "line", "characters"})
                for _, text, score, item in words
            ]
        )
    except ValidationError as error:
        raise BadInput(describe(error, "result")) from None


def _cost_s(_spec: ReadSpec, page: OcrPage) -> float:
    return 0.1 + sum(0.01 + 0.002 * len(region.text) for region in page.regions)


@operation(_cost_s)
def rerank_regions(store: Store, spec: ReadSpec, pages: list[OcrPage]) -> list[list[list[list[dict[str, Any]]]]]:
    """For each word of each region, its candidates, best first."""
    from wordsight.reading.alternatives import ranked_words

    return [ranked_words(store, spec, *page) for page in pages]
