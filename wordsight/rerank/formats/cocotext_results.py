"""The COCO-Text results format: one JSON list of `{"image_id", "bbox", "utf8_string", "score"}`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import orjson
from pydantic import BaseModel, ValidationError

from wordsight.errors import BadInput
from wordsight.formats.coco import Word, read_coco
from wordsight.formats.jsonstream import list_items
from wordsight.formats.text import open_text
from wordsight.rerank.schemas import RerankItem
from wordsight.schemas.base import describe

Box = tuple[float, float, float, float]

_SAME_WORD_OVERLAP = 0.5


class Result(BaseModel):
    image_id: int
    bbox: Box
    utf8_string: str = ""
    score: float | None = None


def is_results(path: Path) -> bool:
    with open_text(path) as text:
        try:
            return text.read(4096).lstrip().startswith("[")
        except UnicodeDecodeError:
            return False


def read_results(path: Path, annotations: Path) -> Iterator[RerankItem]:
    """An item for each box, whose entries are its readings and whose id is the image's.

    Its truth is the annotated word that it overlaps by half or more, if no earlier box took that word.
    """
    boxes: defaultdict[int, defaultdict[Box, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for index, entry in enumerate(list_items(path, "")):
        try:
            result = Result.model_validate(entry)
        except ValidationError as error:
            raise BadInput(f"{path.name}: entry {index}: {describe(error)}") from None
        boxes[result.image_id][result.bbox].append(result)
    words = {
        image.id: image.words for image in read_coco(annotations) if image.id.isdecimal() and int(image.id) in boxes
    }
    for image_id, by_box in boxes.items():
        if (unclaimed := words.get(str(image_id))) is None:
            raise BadInput(f"{path.name}: {annotations.name} has no image {image_id}")
        for box, results in by_box.items():
            candidates = [{"text": result.utf8_string, "score": result.score} for result in results]
            try:
                yield RerankItem.model_validate(
                    {"id": image_id, "box": box, "candidates": candidates, "truth": _claim(box, unclaimed)}
                )
            except ValidationError as error:
                raise BadInput(f"{path.name}: image {image_id}, box {list(box)}: {describe(error)}") from None


def write_results(path: Path, results: Iterable[Result]) -> None:
    with path.open("wb") as file:
        file.write(b"[")
        for index, result in enumerate(results):
            file.write(b"," * bool(index) + b"\n" + orjson.dumps(result.model_dump()))
        file.write(b"\n]\n")


def overlap(first: Sequence[float], second: Sequence[float]) -> float:
    """Intersection over union of two boxes, each x, y, width and height."""
    width, height = (
        max(min(first[at] + first[at + 2], second[at] + second[at + 2]) - max(first[at], second[at]), 0)
        for at in (0, 1)
    )
    union = first[2] * first[3] + second[2] * second[3] - width * height
    return width * height / union if union > 0 else 0.0


def _claim(box: Box, words: list[Word]) -> str | None:
    best = max(words, key=lambda word: overlap(box, word.box), default=None)
    if best is None or overlap(box, best.box) < _SAME_WORD_OVERLAP:
        return None
    words.remove(best)
    return best.text
