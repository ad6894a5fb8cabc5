"""Reading photos: detect, recognise, split into words, and re-rank those in doubt."""

from dataclasses import replace
from typing import Any

from wordsight.formats.images import decode
from wordsight.inference.operations import operation
from wordsight.reading.methods.lines import box_of, pieces, split_words
from wordsight.reading.ocr import Line, ocr
from wordsight.rerank.methods.beam import best_path, ctc_lattice
from wordsight.rerank.methods.context import Case
from wordsight.rerank.methods.listwise import log_softmax
from wordsight.rerank.methods.readings import Readings, expand, lexicon_of
from wordsight.rerank.operations import RerankOptions, rerank_cases
from wordsight.store.store import Store

_EXPLAINED = 5
_PHOTO = "photo"


def _cost_s(_options: RerankOptions, _photo: bytes) -> float:
    return 0.5


@operation(_cost_s)
def read_photos(store: Store, options: RerankOptions, photos: list[bytes]) -> list[list[dict[str, Any]]]:
    """The words of each photo."""
    results = []
    for photo in photos:
        image = decode(photo, store.settings)
        results.append(words_of(store, options, photo, ocr().read(image), image.size))
    return results


def words_of(
    store: Store, options: RerankOptions, photo: bytes, lines: list[Line], size: tuple[int, int]
) -> list[dict[str, Any]]:
    lexicon = lexicon_of(options.lexicon)
    spans = [
        (number, span)
        for number, line in enumerate(lines)
        for span in split_words(ctc_lattice(line.frames.probabilities, line.frames.alphabet), line.frames.span)
    ]
    cases = [Case(_not_empty(expand(span.lattice, lexicon)), options.lang, image=_PHOTO) for _, span in spans]
    words = []
    for (number, span), candidates in zip(spans, rerank_cases(store, options, cases, {_PHOTO: photo}), strict=True):
        explanation = {"candidates": candidates[:_EXPLAINED]} if options.explain else {}
        for text, recognised, start, end in pieces(candidates[0]["text"], best_path(span.lattice), span):
            place = {
                "box": list(box_of(lines[number].corners, start, end, size)),
                "recognised": recognised,
                "line": number,
            }
            words.append({"text": text, "score": candidates[0]["score"], **place, **explanation})
    return words


def _not_empty(readings: Readings) -> Readings:
    """Something was detected there, so nothing is not a reading of it."""
    kept = [at for at, text in enumerate(readings.texts) if text]
    return replace(
        readings, texts=[readings.texts[at] for at in kept], log_scores=log_softmax(readings.log_scores[kept])
    )
