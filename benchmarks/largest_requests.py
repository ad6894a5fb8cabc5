"""The largest requests that the documented limits allow on each route, and small ones. No two are alike."""

import io
import json
import random
import string
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks import synthetic
from wordsight.images.schemas import MAX_ENTITIES
from wordsight.rerank.schemas import MAX_CANDIDATES, MAX_FRAMES, MAX_LEXICON, MAX_READING_CHARS, MAX_REQUEST_CANDIDATES
from wordsight.schemas.base import MAX_BATCH, MAX_TEXT_CHARS
from wordsight.similarity.schemas import MAX_EXPLAINED_CHARS
from wordsight.texts.schemas import MAX_ROWS

STORED = 20_000
FEATURES = "features=resnet50,siglip2,objects,places"
BODY_BYTES, IMAGE_BYTES, SIDE, PAGES = (32 << 20) - 50_000, 64 << 20, 15_800, 200
WORDS = ["the", "red", "train", "left", "a", "small", "station", "while", "children", "played", "near", "its", "gate"]


class Request(NamedTuple):
    path: str
    body: bytes


def word() -> str:
    return "".join(random.choices(string.ascii_lowercase, k=7))


def text(length: int) -> str:
    return " ".join([word(), *random.choices(WORDS, k=length // 4)])[:length]


def posted(route: str, **body: object) -> Request:
    return Request(f"/v1/{route}", json.dumps(body, separators=(",", ":")).encode())


def texts(count: int, length: int) -> list[str]:
    tail = text(length - 7)
    return [word() + tail for _ in range(count)]


def pairs(count: int, length: int, **more: object) -> Request:
    return posted("similarity", pairs=list(zip(texts(count, length), texts(count, length), strict=True)), **more)


def lists(count: int, candidates: int, length: int, **more: object) -> Request:
    return posted("rerank", items=[{"candidates": texts(candidates, length)} for _ in range(count)], **more)


def matrices() -> Request:
    drawn = np.random.default_rng().normal(0, 3, (30, MAX_FRAMES, 27)).round(2).tolist()
    return posted("rerank", items=[{"ctc": {"matrix": matrix, "alphabet": string.ascii_lowercase}} for matrix in drawn])


def page(mode: str, size: tuple[int, int], lines: int, letter_height: int = 28) -> Image.Image:
    image = Image.new(mode, size, "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(letter_height)
    for line in range(lines):
        pen.text((20, size[1] * line // lines), text(min(2 * size[0] // letter_height, 100)), "black", font)
    return image


def saved(image: Image.Image, file_format: str, **options: object) -> bytes:
    image.save(file := io.BytesIO(), file_format, **options)
    return file.getvalue()


@cache
def picture(kind: str) -> bytes:
    if kind == "pages":
        first, *others = [page("1", (1700, 2200), 50)] * PAGES
        return saved(first, "TIFF", save_all=True, append_images=others, compression="group4")
    if kind == "strip":
        return saved(page("RGB", (80_000, 30), 1, 20), "PNG")
    if kind == "JPEG":
        return saved(page("RGB", (SIDE, SIDE), 20, 300), kind, progressive=True)
    return saved(page(kind, (SIDE, SIDE), 20, 300), "PNG", compress_level=1)


def upload(path: str, kind: str) -> Request:
    """Bytes after the picture's end fill the file to the limit."""
    return Request(path, (picture(kind) + random.randbytes(16)).ljust(IMAGE_BYTES, b"\0"))


def stored_vectors() -> Request:
    ids = [synthetic.image_id(number) for number in random.sample(range(STORED), MAX_ENTITIES)]
    return posted("features", images=ids, features=[synthetic.FEATURE])


LARGEST: dict[str, Callable[[], Request]] = {
    "similarity, long texts": lambda: pairs(BODY_BYTES // (2 * MAX_TEXT_CHARS), MAX_TEXT_CHARS),
    "similarity, many pairs": lambda: pairs(MAX_BATCH, 4000),
    "similarity, explained": lambda: pairs(MAX_EXPLAINED_CHARS // 600, 300, explain=True),
    "embeddings": lambda: posted("embeddings", input=texts(BODY_BYTES // MAX_TEXT_CHARS, MAX_TEXT_CHARS)),
    "rerank, long readings": lambda: lists(66, MAX_CANDIDATES, MAX_READING_CHARS),
    "rerank, many readings": lambda: lists(MAX_BATCH, MAX_REQUEST_CANDIDATES // MAX_BATCH, 12),
    "rerank, matrices": matrices,
    "rerank, lexicon": lambda: lists(MAX_BATCH, 5, 9, lexicon=[word() for _ in range(MAX_LEXICON)]),
    "search": lambda: posted("search", text=text(MAX_TEXT_CHARS), limit=1000),
    "features": stored_vectors,
    "images, PNG": lambda: upload(f"/v1/images?{FEATURES}", "RGB"),
    "images, PNG with alpha": lambda: upload(f"/v1/images?{FEATURES}", "RGBA"),
    "images, progressive JPEG": lambda: upload(f"/v1/images?{FEATURES}", "JPEG"),
    "read, PNG": lambda: upload("/v1/read", "RGB"),
    "read, strip": lambda: upload("/v1/read", "strip"),
    "read, pages": lambda: upload("/v1/read", "pages"),
    "texts": lambda: posted("texts/large/rows", rows=[{"text": own} for own in texts(MAX_ROWS, MAX_TEXT_CHARS)]),
    "files": lambda: Request("/v1/files?name=large.bin", random.randbytes(16).ljust(IMAGE_BYTES * 4, b"\0")),
}

SMALL: dict[str, Callable[[], Request]] = {
    "Pair": lambda: pairs(1, 40),
    "List": lambda: lists(1, 5, 9),
    "Search": lambda: posted("search", text=text(30)),
    "Upload": lambda: Request(f"/v1/images?{FEATURES}", saved(page("RGB", (640, 480), 2), "JPEG")),
    "Read": lambda: Request("/v1/read", saved(page("RGB", (640, 480), 2), "JPEG")),
}
