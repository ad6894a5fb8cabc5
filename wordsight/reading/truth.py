"""The true words of photos: a folder of ICDAR's files, a COCO-Text file, or `read`'s JSON Lines, corrected."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel, Field, ValidationError

from wordsight.errors import BadInput
from wordsight.formats.coco import is_coco
from wordsight.formats.jsonl import read_jsonl
from wordsight.formats.jsonstream import map_values
from wordsight.formats.text import fault, read_lines
from wordsight.reading.methods.geometry import corners_of
from wordsight.reading.methods.metrics import Placed
from wordsight.schemas.base import describe
from wordsight_client.folders import image_files

_NUMBER = r"\s*-?\d+(?:\.\d+)?\s*"
_ICDAR_2015 = re.compile(rf"((?:{_NUMBER},){{8}})(.*)")
_ICDAR_2013 = re.compile(r'((?:\s*-?\d+\s*[, ]){4})\s*"(.*)"')
_ANYWHERE = (0, 0, 1e6, 1e6)

_Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]
_Box = tuple[_Coordinate, _Coordinate, _Coordinate, _Coordinate]


class TrueWord(NamedTuple):
    page: int
    word: Placed


Truth = dict[str, list[TrueWord]]
"""By the photo's name, which may have folders before it, and may lack its suffix."""


def read_truth(path: Path, permit: Callable[[Path], Path] = lambda path: path) -> Truth:
    if path.is_dir():
        files = image_files(path, permit, suffixes=(".txt",))
        return {file.stem.removeprefix("gt_"): list(_icdar(permit(file))) for file in files}
    if path.suffix.lower() == ".txt":
        return {path.stem.removeprefix("gt_"): list(_icdar(path))}
    return _coco_text(path) if is_coco(path) else _corrected(path)


def _shape(points: Sequence[float]) -> np.ndarray:
    """Annotators' corners come in any order, and may cross."""
    return np.asarray(cv2.convexHull(np.array(points, np.float32).reshape(-1, 2))[:, 0])


def _icdar(path: Path) -> Iterator[TrueWord]:
    for number, line in read_lines(path):
        if found := _ICDAR_2013.fullmatch(line.strip()) or _ICDAR_2015.fullmatch(line.strip()):
            points = [float(own) for own in found[1].replace(",", " ").split()]
            if len(points) == 4:
                left, top, right, bottom = points
                points = [left, top, right, top, right, bottom, left, bottom]
            yield TrueWord(0, Placed("" if found[2].strip() == "###" else found[2], _shape(points)))
        elif line.strip():
            raise fault(path, number, "expected four corners and a word: x1,y1,x2,y2,x3,y3,x4,y4,text")


class _CocoImage(BaseModel):
    id: int
    file_name: str


class _CocoWord(BaseModel):
    image_id: int
    bbox: _Box
    mask: list[_Coordinate] = []
    polygon: list[_Coordinate] = []
    utf8_string: str | None = None
    legibility: str = "legible"


def _coco_text(path: Path) -> Truth:
    words = defaultdict(list)
    try:
        for word in map(_CocoWord.model_validate, map_values(path, "anns")):
            points = word.mask or word.polygon
            shape = _shape(points) if len(points) >= 6 and len(points) % 2 == 0 else corners_of(word.bbox)
            text = html.unescape(word.utf8_string or "") if word.legibility == "legible" else ""
            words[word.image_id].append(TrueWord(0, Placed(text, shape)))
        return {image.file_name: words[image.id] for image in map(_CocoImage.model_validate, map_values(path, "imgs"))}
    except ValidationError as error:
        raise BadInput(f"{path.name}: {describe(error)}; is this a COCO-Text file?") from None


class _Place(BaseModel):
    box: _Box
    page: int = 0


class _CorrectedWord(_Place):
    text: str
    box: _Box = _ANYWHERE


class _Corrected(BaseModel):
    photo: str
    words: list[_CorrectedWord]
    unread: list[_Place] = []
    error: str | None = None


def _corrected(path: Path) -> Truth:
    """A word typed in without a box may lie anywhere. Text that is left in `unread` counts as illegible."""
    truth: Truth = {}
    for line, entry in read_jsonl(path, _Corrected):
        if (name := entry.photo.replace("\\", "/")) in truth:
            raise fault(path, line, f"{entry.photo} is on an earlier line too")
        if entry.error is None:
            texts = [(word, text) for word in entry.words for text in word.text.split()]
            places = [*texts, *((place, "") for place in entry.unread)]
            truth[name] = [TrueWord(place.page, Placed(text, corners_of(place.box))) for place, text in places]
    return truth
