"""Reading one page: look at its lines, re-rank their words, choose among them, and put them in order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from wordsight.reading import recognisers
from wordsight.reading.detector import detector
from wordsight.reading.methods.guesses import Sighting, guesses_of
from wordsight.reading.methods.lines import Line, Span
from wordsight.reading.methods.reply import unread_boxes, words_of
from wordsight.reading.methods.voting import first_readings
from wordsight.reading.models import MODELS
from wordsight.reading.pages import is_pdf, render_page
from wordsight.reading.schemas import ReadSpec
from wordsight.reading.views import read_lines
from wordsight.rerank.methods.context import Case
from wordsight.rerank.methods.listwise import log_softmax
from wordsight.rerank.methods.readings import Readings, expand, lexicon_of
from wordsight.rerank.operations import RerankOptions, rerank_cases
from wordsight.store.store import Store

_PHOTO = "photo"
_WIDEST_SCENE = 4


def read_page(store: Store, spec: ReadSpec, file: bytes, number: int) -> dict[str, Any]:
    recogniser = recognisers.load(spec.recogniser, spec.lang, store.settings)
    with render_page(file, number, store.settings) as page:
        lines = read_lines(page, MODELS[spec.model], detector(), recogniser)
    # Documents and long screenshots show no scene that could tell their words apart.
    is_scene = number == 0 and not is_pdf(file) and max(page.size) <= _WIDEST_SCENE * min(page.size)
    return read_words(store, spec, lines, page.size, file if is_scene else None)


def read_words(
    store: Store, spec: ReadSpec, lines: Sequence[Line], size: tuple[int, int], photo: bytes | None
) -> dict[str, Any]:
    sightings = rerank(store, spec, [(line, span) for line in lines for span in line.spans], photo)
    winners = first_readings(guesses_of(sightings))
    kept = [winner for winner in winners if winner.score >= spec.min_score]
    dropped = [winner for winner in winners if winner.score < spec.min_score]
    words = words_of(kept, size, explain=spec.explain)
    return {"words": words, "unread": unread_boxes(lines, kept, dropped, size), "size": size}


def rerank(store: Store, spec: ReadSpec, spans: Sequence[tuple[Line, Span]], photo: bytes | None) -> list[Sighting]:
    """With a `photo`, the scene may be asked."""
    options = RerankOptions(spec.reranker, spec.lang, tuple(spec.lexicon), spec.explain, spec.scene_features)
    lexicon, image = lexicon_of(options.lexicon), _PHOTO if photo else None
    cases = [Case(_not_empty(expand(span.lattice, lexicon)), spec.lang, image=image) for _, span in spans]
    found = rerank_cases(store, options, cases, {_PHOTO: photo} if photo else {})
    return [Sighting(line, span, candidates) for (line, span), candidates in zip(spans, found, strict=True)]


def _not_empty(readings: Readings) -> Readings:
    """Something was detected there, so nothing is not a reading of it."""
    kept = [at for at, text in enumerate(readings.texts) if text]
    return replace(
        readings, texts=[readings.texts[at] for at in kept], log_scores=log_softmax(readings.log_scores[kept])
    )
