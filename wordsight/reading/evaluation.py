"""Reading models against the true words of photos, each beside the recogniser alone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from wordsight.errors import BadImage, BadInput, TooLarge
from wordsight.formats.words import read_words
from wordsight.jobs.run import Run
from wordsight.reading.pages import READABLE_SUFFIXES
from wordsight.reading.schemas import ReadOptions
from wordsight.reading.scripts import script_of
from wordsight.reading.service import read_file, spec_of
from wordsight.schemas.base import Lang, Name, Schema
from wordsight.schemas.jobs import Input
from wordsight_client.folders import image_files

if TYPE_CHECKING:
    from wordsight.reading.truth import TrueWord

_COLUMNS = {"recall": "recall", "precision": "precision", "f": "F", "recall_keeping_all": "recall, keeping all"}


class Params(Schema):
    task: Literal["read"]
    photos: Input
    """A folder or zip of photos and documents, or one of them."""
    truth: Input
    """A folder or zip of ICDAR's files, a COCO-Text file, or the JSON Lines of `read`, corrected."""
    models: list[Name] = Field(default=["default"], min_length=1, max_length=32)
    lang: Lang = "en"
    lexicon: Input | None = None
    """Words for the models to expect."""
    min_score: float | None = Field(default=None, ge=0, le=1)
    """Words with a lower score are dropped. Default: each model's own."""


def evaluate(run: Run, params: Params) -> dict[str, Any]:
    from wordsight.reading.methods.metrics import calibration, count_true, summary
    from wordsight.reading.truth import read_truth

    lexicon = list(read_words(run.path(params.lexicon))) if params.lexicon else []
    options = ReadOptions(lang=params.lang, lexicon=lexicon, min_score=params.min_score)
    specs = {"recogniser": spec_of(run.store, ReadOptions(model="recogniser", lang=params.lang))}
    specs |= {name: spec_of(run.store, options.model_copy(update={"model": name})) for name in params.models}
    truth, any_script = read_truth(_unpacked(run, params.truth), run.permit), script_of(params.lang) != "Latn"
    photos, notes = _photos_with_truth(run, _unpacked(run, params.photos), truth)
    true_words = count_true([own.word for name in photos.values() for own in truth[name]], any_script=any_script)
    if not true_words:
        raise BadInput("truth: these photos have no true word of three characters or more. Is --lang right?")

    judged: dict[str, list[tuple[float, bool]]] = {name: [] for name in specs}
    for number, (photo, name) in enumerate(photos.items()):
        run.report(stage="reading", completed=number, of=len(photos))
        for model, spec in specs.items():
            try:
                found = read_file(run.store, run.infer, spec.model_copy(update={"min_score": 0.0}), photo.read_bytes())
            except (BadImage, TooLarge, OSError) as error:
                raise BadInput(f"{photo.name}: {getattr(error, 'strerror', None) or error}") from None
            judged[model] += judge_words(found["words"], truth[name], any_script=any_script)
    results: list[dict[str, Any]] = [
        {"model": model, "photos": len(photos), "calibration": calibration(own)}
        | summary(own, true_words, specs[model].min_score)
        for model, own in judged.items()
    ]
    models = {name: spec.reranker for name, spec in specs.items()}
    return {"task": "read", "models": models, "results": results, "tables": _tables(results), "notes": notes}


def judge_words(
    words: Sequence[Mapping[str, Any]], truth: Sequence["TrueWord"], *, any_script: bool = False
) -> list[tuple[float, bool]]:
    """The score of each word that counts, and whether it is right."""
    from wordsight.reading.methods.geometry import corners_of
    from wordsight.reading.methods.metrics import Placed, judge

    judged = []
    for page in {word["page"] for word in words}:
        own = sorted((word for word in words if word["page"] == page), key=lambda word: -word["score"])
        placed = [Placed(word["text"], corners_of(word["box"])) for word in own]
        verdicts = judge(placed, [true.word for true in truth if true.page == page], any_script=any_script)
        judged += [(word["score"], right) for word, right in zip(own, verdicts, strict=True) if right is not None]
    return judged


def _unpacked(run: Run, reference: str) -> Path:
    from wordsight.formats.archives import unpack

    if (path := run.path(reference)).is_dir() or path.suffix.lower() != ".zip":
        return path
    (folder := run.scratch / f"{len(list(run.scratch.iterdir()))}-{path.stem}").mkdir()
    unpack(path, folder, run.settings)
    return folder


def _photos_with_truth(run: Run, source: Path, names: Iterable[str]) -> tuple[dict[Path, str], list[str]]:
    """Each photo takes the truth whose name shares the longest end with its path. Also notes on what is left over."""
    photos = list(image_files(source, run.permit, READABLE_SUFFIXES)) if source.is_dir() else [source]
    by_file = defaultdict(list)
    for name in names:
        by_file[PurePosixPath(name).name].append(name)
    claims = defaultdict(list)
    for photo in photos:
        for name in by_file.get(photo.name) or by_file.get(photo.stem, []):
            pairs = zip(reversed(photo.parts[:-1]), reversed(PurePosixPath(name).parts[:-1]), strict=False)
            claims[name].append((sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs)), photo))
    matched: dict[Path, str] = {}
    for name, own in sorted(claims.items(), key=lambda claim: -max(claim[1])[0]):
        if not (free := [photo for shared, photo in own if shared == max(own)[0] and photo not in matched]):
            continue
        first, *others = free
        if others:
            raise BadInput(f"truth: {name} could be {first.relative_to(source)} or {others[0].relative_to(source)}.")
        matched[run.permit(first)] = name
    if not matched:
        raise BadInput(f"truth: it names none of the {len(photos):,} photos in {source.name}.")
    left = {"photos have no truth": len(photos), "photos of the truth were not given": sum(map(len, by_file.values()))}
    notes = [
        f"{count - len(matched):,} {what}, and are not counted." for what, count in left.items() if count > len(matched)
    ]
    return dict(sorted(matched.items())), notes


def _tables(results: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    scores = {
        "title": f"{results[0]['words']:,} true words in {results[0]['photos']:,} photos, in %",
        "columns": ["model", "right", "wrong", *_COLUMNS.values()],
        "rows": [[own["model"], own["right"], own["wrong"], *(f"{own[n]:.1f}" for n in _COLUMNS)] for own in results],
    }
    cells = [
        {band["score"]: f"{band['right']:.0f}% of {band['words']:,}" for band in own["calibration"]} for own in results
    ]
    calibrated = {
        "title": "Words that are right, by their score",
        "columns": ["score", *(own["model"] for own in results)],
        "rows": [[f"{score:.1f}", *(own.get(score, "") for own in cells)] for score in sorted(set().union(*cells))],
    }
    return [scores, calibrated]
