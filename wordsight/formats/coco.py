"""COCO's instances and captions files, and COCO-Text v1.4 and v2.

Images and annotations may come in either order and run to hundreds of megabytes, so the file is streamed once for each
part, and annotations wait for their image in a temporary database on disk.
"""

import html
import re
import sqlite3
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, NamedTuple, TypeVar

import orjson
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from wordsight.errors import BadInput
from wordsight.formats.binary_tables import binary_format
from wordsight.formats.jsonstream import first_value, list_items, map_values, top_keys
from wordsight.formats.text import open_text, tidy
from wordsight.schemas.base import describe

_COCO_KEYS = ("images", "annotations", "categories", "licenses")
_COCO_TEXT_KEYS = ("imgs", "anns", "cats", "imgToAnns")
_COCO_HOSTS = re.compile(r"https?://(images\.cocodataset\.org|s3\.amazonaws\.com/images\.cocodataset\.org)/(.+)")
_IMAGES = """
    SELECT image,
        (SELECT min(name) FROM images WHERE id = it.id) < (SELECT max(name) FROM images WHERE id = it.id),
        (SELECT min(picture) FROM images WHERE name = it.name) < (SELECT max(picture) FROM images WHERE name = it.name)
    FROM images AS it ORDER BY rowid
"""


class Word(NamedTuple):
    text: str
    box: list[float]
    """x, y, width and height, in pixels."""


class CocoImage(NamedTuple):
    id: str
    file_name: str
    mirror_path: str | None
    """Where COCO's own server, and so any mirror, keeps it: `val2017/000000397133.jpg`."""
    url: str | None
    """Where it was first published."""
    licence: str | None
    objects: list[str]
    """Distinct categories, the one that covers most of the picture first."""
    captions: list[str]
    words: list[Word]
    """Legible words that have a transcription and a box with an area."""
    shares_id: bool = False
    """Whether an image of another name has its id, so that nobody can tell whose the id's annotations are."""
    shares_name: bool = False
    """Whether an image of another size or URL has its name."""
    shared_depth: int = 0
    """How many folders the names of all the file's images begin with."""


_Id = Annotated[
    str, BeforeValidator(lambda value: str(value).removesuffix(".0") if isinstance(value, int | float) else value)
]


class _Entry(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Named(_Entry):
    id: _Id
    name: str


class _Image(_Entry):
    id: _Id
    file_name: str
    coco_url: str | None = None
    flickr_url: str | None = None
    license: _Id | None = None
    width: Any = None
    height: Any = None


class _Annotation(_Entry):
    image_id: _Id
    category_id: _Id | None = None
    area: float | None = None
    caption: str | None = None
    utf8_string: str | None = None
    legibility: str = "legible"
    bbox: list[float] | None = None


E = TypeVar("E", bound=_Entry)


def is_coco(path: Path) -> bool:
    """Whether the file is one JSON object whose first keys are COCO's. A URL list in JSON Lines is not."""
    if binary_format(path):
        return False
    with open_text(path) as text:
        try:
            start = text.read(4096)
        except UnicodeDecodeError:
            return False
    keys = "|".join((*_COCO_KEYS, *_COCO_TEXT_KEYS, "info"))
    return start.lstrip().startswith("{") and re.search(rf'"({keys})"\s*:\s*[\[{{]', start) is not None


def read_coco(path: Path, warn: Callable[[str], None] = warnings.warn) -> Iterator[CocoImage]:
    """Every image in file order, with or without annotations."""
    is_text = next((key for key in top_keys(path) if key in _COCO_KEYS + _COCO_TEXT_KEYS), None) in _COCO_TEXT_KEYS
    parts, images, annotations = (map_values, "imgs", "anns") if is_text else (list_items, "images", "annotations")
    licences = {} if is_text else _names(path, "licenses")
    categories: dict[str, str] | None = None
    with closing(sqlite3.connect("", check_same_thread=False)) as waiting:
        waiting.execute("CREATE TABLE notes (image TEXT, note BLOB)")
        notes = (
            (annotation.image_id, orjson.dumps(note))
            for annotation in _entries(path, annotations, parts(path, annotations), _Annotation)
            if (note := _note(annotation))
        )
        waiting.executemany("INSERT INTO notes VALUES (?, ?)", notes)
        waiting.execute("CREATE INDEX by_image ON notes (image)")
        count, shared_depth = _list_images(waiting, _entries(path, images, parts(path, images), _Image))
        for saved, shares_id, shares_name in waiting.execute(_IMAGES):
            image = _Image.model_validate_json(saved)
            found: defaultdict[str, list[Any]] = defaultdict(list)
            for (note,) in waiting.execute("SELECT note FROM notes WHERE image = ? ORDER BY rowid", (image.id,)):
                kind, value = orjson.loads(note)
                found[kind].append(value)
            if found["object"] and categories is None:
                categories = _names(path, "categories")
            yield CocoImage(
                id=image.id,
                file_name=image.file_name,
                mirror_path=_mirror_path(image, is_text),
                url=image.flickr_url or image.coco_url or None,
                licence=licences.get(image.license or ""),
                objects=_objects(path, image, found["object"], categories or {}),
                captions=found["caption"],
                words=[Word(*word) for word in found["word"]],
                shares_id=bool(shares_id and any(found.values())),
                shares_name=bool(shares_name),
                shared_depth=shared_depth,
            )
        (unmatched,) = waiting.execute(
            "SELECT count(*) FROM notes WHERE image NOT IN (SELECT id FROM images)"
        ).fetchone()
    if not count:
        raise BadInput(f"{path.name}: no images are listed under {images!r}; is this a COCO annotation file?")
    if unmatched:
        warn(f"{path.name}: {unmatched:,} annotations were left out, since the file does not list their images.")


def _list_images(waiting: sqlite3.Connection, images: Iterable[_Image]) -> tuple[int, int]:
    """Returns how many there are, and how many folders all their names begin with."""
    waiting.execute("CREATE TABLE images (id TEXT, name TEXT, picture TEXT, image TEXT)")
    count = 0
    shared: tuple[str, ...] = ()
    for count, image in enumerate(images, 1):
        folders = PurePosixPath(image.file_name.replace("\\", "/")).parts[:-1]
        shared = folders if count == 1 else shared
        while folders[: len(shared)] != shared:
            shared = shared[:-1]
        picture = repr((image.width, image.height, image.coco_url or "", image.flickr_url or ""))
        waiting.execute(
            "INSERT INTO images VALUES (?, ?, ?, ?)", (image.id, image.file_name, picture, image.model_dump_json())
        )
    waiting.executescript("CREATE INDEX by_id ON images (id, name); CREATE INDEX by_name ON images (name, picture)")
    return count, len(shared)


def _entries(path: Path, part: str, entries: Iterable[Any], model: type[E]) -> Iterator[E]:
    for index, entry in enumerate(entries):
        try:
            yield model.model_validate(entry)
        except ValidationError as error:
            raise BadInput(f"{path.name}: {part}[{index}]: {describe(error)}") from None


def _names(path: Path, part: str) -> dict[str, str]:
    """By id, since ids have gaps."""
    entries = first_value(path, part)
    names: dict[str, str] = {}
    for entry in _entries(path, part, entries if isinstance(entries, list) else [], _Named):
        if names.setdefault(entry.id, entry.name) != entry.name:
            raise BadInput(f"{path.name}: {part}: {names[entry.id]!r} and {entry.name!r} both have the id {entry.id}")
    return names


def _note(annotation: _Annotation) -> tuple[str, Any] | None:
    box = annotation.bbox if annotation.bbox and len(annotation.bbox) == 4 else [0, 0, 0, 0]
    if caption := _one_line(annotation.caption or ""):
        return "caption", caption
    # Only whole entities are decoded: `html.unescape` alone would read the `&not` of `this&nothing` as one.
    text = _one_line(re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), annotation.utf8_string or ""))
    if text and annotation.legibility == "legible" and min(box[2:]) > 0:
        return "word", (text, box)
    if annotation.category_id is not None:
        return "object", (annotation.category_id, annotation.area or box[2] * box[3])
    return None


def _one_line(text: str) -> str:
    return tidy(" ".join(text.split()))


def _objects(path: Path, image: _Image, objects: list[Any], categories: dict[str, str]) -> list[str]:
    areas: defaultdict[str, float] = defaultdict(float)
    for category, area in objects:
        if category not in categories:
            raise BadInput(f"{path.name}: image {image.id} has an object of category {category}, which is not listed")
        areas[categories[category]] += area or 0
    return sorted(areas, key=lambda name: -areas[name])


def _mirror_path(image: _Image, is_text: bool) -> str | None:
    if on_coco := _COCO_HOSTS.fullmatch(image.coco_url or ""):
        return on_coco[2]
    if split := re.fullmatch(r"COCO_([a-z]+\d{4})_\d{12}\.jpg", image.file_name):
        return f"{split[1]}/{image.file_name}"
    # COCO-Text annotates train2014 alone, whatever an image's `set` says.
    return f"train2014/{image.file_name}" if is_text else None
