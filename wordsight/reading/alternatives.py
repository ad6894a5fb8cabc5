"""Finding alternatives for the words that another engine read, and ranking them."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

import numpy as np
from PIL import Image

from wordsight.errors import BadInput
from wordsight.reading import recognisers
from wordsight.reading.methods.geometry import corners_of, sides, turned
from wordsight.reading.methods.lines import Span
from wordsight.reading.networks import Pixels
from wordsight.reading.ocr_results import OcrRegion
from wordsight.reading.pages import render_page
from wordsight.reading.schemas import ReadSpec
from wordsight.reading.views import cropped
from wordsight.rerank.methods.context import Case
from wordsight.rerank.methods.listwise import log_softmax
from wordsight.rerank.methods.readings import Lexicon, Readings, expand, lexicon_of, readings_of
from wordsight.rerank.operations import RerankOptions, rerank_cases
from wordsight.rerank.schemas import RerankItem
from wordsight.store.store import Store

_COLUMN_ASPECT = 1.5
_ALIKE = 0.6
_MARGIN = 0.15
"""Around an upright box, in its height. Tesseract's boxes touch the ink."""


def ranked_words(
    store: Store, spec: ReadSpec, photo: bytes, regions: Sequence[OcrRegion]
) -> list[list[list[dict[str, Any]]]]:
    lexicon = lexicon_of(tuple(spec.lexicon))

    def lists_of(page: Image.Image, number: int, region: OcrRegion) -> list[Readings]:
        if region.characters:
            return [readings_of(RerankItem.model_construct(characters=region.characters), lexicon)]
        recogniser = recognisers.load(spec.recogniser, spec.lang, store.settings)
        (spans,) = recogniser.read([_crop(page, number, region)]) if region.text.strip() else ([],)
        return list(_alternatives(region.text.split(), spans, lexicon))

    with render_page(photo, 0, store.settings) as page:
        lists = [lists_of(page, number, region) for number, region in enumerate(regions)]
    options = RerankOptions(spec.reranker, spec.lang, tuple(spec.lexicon), False, spec.scene_features)
    cases = [Case(readings, spec.lang, image="photo") for words in lists for readings in words]
    ranked = iter(rerank_cases(store, options, cases, {"photo": photo}))
    return [list(islice(ranked, len(words))) for words in lists]


def _crop(page: Image.Image, number: int, region: OcrRegion) -> Pixels:
    corners = np.array(region.box, np.float32)
    if corners.ndim == 1:
        corners = corners_of(corners + _MARGIN * corners[3] * np.array([-1, -1, 2, 2]))
    if (corners.min(axis=0) >= page.size).any():
        raise BadInput(f"result[{number}].box lies outside the photo of {page.width} x {page.height}. Is it the same?")
    corners = corners.clip(0, page.size)
    length, height = sides(corners)
    is_column = height >= _COLUMN_ASPECT * length and len(region.text) > 1
    return cropped(page, turned(corners, 1) if is_column else corners)


def _alternatives(words: list[str], spans: list[Span], lexicon: Lexicon) -> Iterator[Readings]:
    """For each word, the readings of the next span that may be that word. With no such span, the word stands alone.

    The engine's reading is made as likely as the best, so only the language and the scene can displace it.
    """
    remaining = [expand(span.lattice, lexicon) for span in spans]
    for word in words:
        at = next((at for at, readings in enumerate(remaining) if _may_be(word, readings)), None)
        if at is None:
            yield Readings([word], np.zeros(1))
            continue
        readings, remaining = remaining[at], remaining[at + 1 :]
        others = {t: score for t, score in zip(readings.texts, readings.log_scores, strict=True) if t not in (word, "")}
        yield Readings([word, *others], log_softmax(np.array([readings.log_scores[0], *others.values()])))


def _may_be(word: str, readings: Readings) -> bool:
    """Lengths must be close, or a word that one engine cut in two would replace its own half."""
    best = readings.texts[0]
    is_alike = abs(len(word) - len(best)) <= 1 and SequenceMatcher(None, word.lower(), best.lower()).ratio() >= _ALIKE
    return is_alike or word in readings.texts
