"""Tesseract's hOCR, as items to re-rank. `-c lstm_choice_mode=2` makes it list alternatives for each character."""

import math
import re
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from wordsight.errors import BadInput
from wordsight.formats.text import fault, read_lines
from wordsight.rerank.schemas import RerankItem
from wordsight.schemas.base import describe

_BOX = re.compile(r"\bbbox (\d+) (\d+) (\d+) (\d+)")
_CONFIDENCE = re.compile(r"\bx_confs (\d+(?:\.\d+)?)")
_WORD_CONFIDENCE = re.compile(r"\bx_wconf (\d+)")
_UNDER_ONE_PERCENT = 0.1
_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_caption", "ocr_textfloat"}


def is_hocr(path: Path) -> bool:
    return next((text.lstrip().startswith("<") for _, text in read_lines(path) if text.strip()), False)


def read_hocr(path: Path) -> Iterator[tuple[int, RerankItem]]:
    """Each word with its line in the file. A word without alternatives is a list of one."""
    return ((line, item) for line, _, _, item in parse_hocr(path, read_lines(path)))


def parse_hocr(path: Path, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str, float | None, RerankItem]]:
    """As `read_hocr`, with Tesseract's text and confidence for each word. `path` names the file in errors."""
    parser = _Words()
    for _, text in lines:
        parser.feed(text + "\n")
        for word in parser.finished:
            try:
                yield word.line, word.text, word.confidence, RerankItem.model_validate(word.fields())
            except ValidationError as error:
                raise fault(path, word.line, describe(error)) from None
        parser.finished.clear()
    if not parser.pages:
        raise BadInput(f"{path.name}: there is no ocr_page element; is this hOCR?")
    if parser.word:
        raise fault(path, parser.word.line, "the file ends inside this word")


class _Word:
    def __init__(self, line: int, text_line: int, attributes: dict[str, str | None]) -> None:
        self.line, self._text_line, self._attributes = line, text_line, attributes
        self.text = ""
        self.characters: list[list[dict[str, Any]]] = []
        self.open: list[str] = []
        """What each span that is open inside the word holds."""

    @property
    def confidence(self) -> float | None:
        found = _WORD_CONFIDENCE.search(self._attributes.get("title") or "")
        return min(float(found[1]) / 100, 1.0) if found else None

    def fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"id": self._attributes.get("id"), "line": self._text_line}
        if found := _BOX.search(self._attributes.get("title") or ""):
            left, top, right, bottom = map(int, found.groups())
            fields["box"] = left, top, right - left, bottom - top
        # Tesseract lists the space before a word as one of its characters.
        characters = [choices for choices in self.characters if choices and not choices[0]["text"].isspace()]
        if not characters:
            return fields | {"candidates": [self.text]}
        for choices in characters:
            for choice in choices:
                choice["text"] = choice["text"].strip()
        return fields | {"characters": _led_by(self.text, characters)}


def _led_by(text: str, characters: list[list[dict[str, Any]]]) -> list[list[dict[str, Any]]]:
    """Tesseract's word comes from its own dictionary search, so its letters are made at least as likely as any."""
    if len(text) != len(characters):
        return [[{"text": text}]]
    for letter, choices in zip(text, characters, strict=True):
        best = max(choice["score"] for choice in choices)
        choices[:] = [{"text": letter, "score": best}, *(choice for choice in choices if choice["text"] != letter)]
    return characters


def _probability(x_confs: float, classes: list[str]) -> float:
    """Tesseract 4 writes a whole percentage, on `ocr_glyph` spans. Version 5 writes 100 + 5 * log probability."""
    if "ocr_glyph" in classes:
        return max(x_confs, _UNDER_ONE_PERCENT) / 100
    return math.exp((min(x_confs, 100) - 100) / 5)


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pages = self._text_lines = 0
        self.word: _Word | None = None
        self.finished: list[_Word] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        classes, name = (attributes.get("class") or "").split(), attributes.get("id") or ""
        self.pages += "ocr_page" in classes
        self._text_lines += not _LINES.isdisjoint(classes)
        if tag != "span":
            return
        if self.word is None:
            self.word = (
                _Word(self.getpos()[0], max(self._text_lines - 1, 0), attributes) if "ocrx_word" in classes else None
            )
        elif name.startswith("lstm_choices"):
            self.word.characters.append([])
            self.word.open.append("choices")
        elif self.word.open[-1:] == ["choices"] and (found := _CONFIDENCE.search(attributes.get("title") or "")):
            self.word.characters[-1].append({"text": "", "score": _probability(float(found[1]), classes)})
            self.word.open.append("choice")
        else:
            self.word.open.append("other" if "ocr_symbol" in classes or "other" in self.word.open else "text")

    def handle_endtag(self, tag: str) -> None:
        if tag == "span" and self.word:
            if self.word.open:
                self.word.open.pop()
            else:
                self.finished.append(self.word)
                self.word = None

    def handle_data(self, data: str) -> None:
        if self.word and self.word.open[-1:] == ["choice"]:
            self.word.characters[-1][-1]["text"] += data
        elif self.word and self.word.open[-1:] in ([], ["text"]):
            self.word.text += data.strip()
