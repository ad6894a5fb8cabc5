"""Reading one page: look at its lines, re-rank their words, let the views vote, and put the winners in order."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from wordsight.encoders.device import uses_cuda
from wordsight.reading import recognisers
from wordsight.reading.detector import detector, usual_scale
from wordsight.reading.methods.evidence import evidence
from wordsight.reading.methods.guesses import Sighting, guesses_of
from wordsight.reading.methods.lines import Line, Span, parts_of, without_faint_choices
from wordsight.reading.methods.look_alikes import without_look_alikes
from wordsight.reading.methods.proposals import Proposal, proposals_of
from wordsight.reading.methods.reply import unread_boxes, words_of
from wordsight.reading.methods.voting import Winner, first_readings, is_worth_a_scene, probabilities, vote
from wordsight.reading.models import MODELS, coefficients_of
from wordsight.reading.networks import page_at_work
from wordsight.reading.pages import is_pdf, render_page
from wordsight.reading.schemas import ReadSpec
from wordsight.reading.views import read_lines
from wordsight.rerank.methods.context import Case
from wordsight.rerank.methods.language import language
from wordsight.rerank.methods.listwise import log_softmax
from wordsight.rerank.methods.readings import Readings, expand, lexicon_of
from wordsight.rerank.operations import RerankOptions, rerank_cases
from wordsight.store.store import Store

_PHOTO = "photo"
_WIDEST_SCENE = 4
_MOST_WHOLE_PIXELS = 64_000_000
"""A larger page is halved, to leave memory for the detector, if that would shrink it far more anyway."""


@page_at_work()
def read_page(store: Store, spec: ReadSpec, file: bytes, number: int) -> dict[str, Any]:
    recogniser, on_gpu = recognisers.load(spec, store.settings), uses_cuda(store.settings)
    with render_page(file, number, store.settings) as page:
        if page.width * page.height > _MOST_WHOLE_PIXELS and usual_scale(page.size) <= 0.25:
            with closing(page.reduce(2)) as half:
                page.close()
                lines = read_lines(half, MODELS[spec.model], detector(spec.precision, on_gpu=on_gpu), recogniser)
            lines = [replace(line, corners=2 * line.corners) for line in lines]
        else:
            lines = read_lines(page, MODELS[spec.model], detector(spec.precision, on_gpu=on_gpu), recogniser)
    # Documents and long screenshots show no scene that could tell their words apart.
    is_scene = number == 0 and not is_pdf(file) and max(page.size) <= _WIDEST_SCENE * min(page.size)
    return read_words(store, spec, lines, page.size, file if is_scene else None)


def read_words(
    store: Store, spec: ReadSpec, lines: Sequence[Line], size: tuple[int, int], photo: bytes | None
) -> dict[str, Any]:
    if MODELS[spec.model].votes:
        winners = without_look_alikes(
            _vote_twice(store, spec, lines, photo), spec.lang, lexicon_of(tuple(spec.lexicon))
        )
    else:
        spans = [(line, span) for line in lines for span in line.spans]
        winners = first_readings(guesses_of(_rerank(store, spec, spans, photo)))
    kept = [winner for winner in winners if winner.score >= spec.min_score]
    dropped = [winner for winner in winners if winner.score < spec.min_score]
    words = words_of(kept, size, explain=spec.explain)
    return {"words": words, "unread": unread_boxes(lines, kept, dropped, size), "size": size}


def sightings_of(store: Store, spec: ReadSpec, lines: Sequence[Line]) -> list[Sighting]:
    """The words of every view, and their parts if they may be joined, re-ranked without the scene."""
    spans = [(line, span) for line in lines for whole in line.spans for span in (whole, *parts_of(whole))]
    return _rerank(store, spec, spans, None)


def weigh(spec: ReadSpec, lines: Sequence[Line], sightings: Sequence[Sighting]) -> dict[Proposal, dict[str, float]]:
    """Each proposed word with its evidence."""
    known, lexicon = language(spec.lang), lexicon_of(tuple(spec.lexicon))
    return {own: evidence(own, known, lexicon) for own in proposals_of(guesses_of(sightings), lines)}


def _vote_twice(store: Store, spec: ReadSpec, lines: Sequence[Line], photo: bytes | None) -> list[Winner]:
    """Describing the scene costs more than reading it, so it is asked only about what a first vote leaves open."""

    def winners_of(sightings: Sequence[Sighting]) -> list[Winner]:
        weighed = weigh(spec, lines, sightings)
        return vote(list(weighed), probabilities(list(weighed.values()), coefficients_of(spec.model)))

    winners = winners_of(sightings := sightings_of(store, spec, lines))
    is_open = list(filter(is_worth_a_scene, winners))
    if not (photo and spec.scene_features and is_open):
        return winners
    asked = list(dict.fromkeys(sighting for winner in is_open for sighting in winner.sightings))
    answered = dict(zip(asked, _rerank(store, spec, [(own.line, own.span) for own in asked], photo), strict=True))
    return winners_of([answered.get(sighting, sighting) for sighting in sightings])


def _rerank(store: Store, spec: ReadSpec, spans: Sequence[tuple[Line, Span]], photo: bytes | None) -> list[Sighting]:
    """With a `photo`, the scene may be asked."""
    options = RerankOptions(spec.reranker, spec.lang, tuple(spec.lexicon), spec.explain, spec.scene_features)
    lexicon, image = lexicon_of(options.lexicon), _PHOTO if photo else None
    # A lexicon's word may win from far down, so then every choice is followed.
    lattices = [span.lattice if lexicon else without_faint_choices(span.lattice) for _, span in spans]
    cases = [Case(_not_empty(expand(lattice, lexicon)), spec.lang, image=image) for lattice in lattices]
    found = rerank_cases(store, options, cases, {_PHOTO: photo} if photo else {})
    return [Sighting(line, span, candidates) for (line, span), candidates in zip(spans, found, strict=True)]


def _not_empty(readings: Readings) -> Readings:
    """Something was detected there, so nothing is not a reading of it."""
    kept = [at for at, text in enumerate(readings.texts) if text]
    return replace(
        readings, texts=[readings.texts[at] for at in kept], log_scores=log_softmax(readings.log_scores[kept])
    )
