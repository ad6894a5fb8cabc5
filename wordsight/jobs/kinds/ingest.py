"""`ingest`: copy images into a collection, and extract their features."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import Field

from wordsight.errors import BadInput
from wordsight.jobs.extracting import extract_step, fix_versions, fixed_versions, refused, versions_result
from wordsight.jobs.kind import Item, Kind, Outcome, Step, done, forward, skipped
from wordsight.jobs.run import Run
from wordsight.schemas.base import Name, Schema
from wordsight.schemas.features import FeatureNames
from wordsight.schemas.jobs import Input
from wordsight.store import extraction, images
from wordsight.store.images import Incoming


class IngestParams(Schema):
    source: Input
    collection: Name = "default"
    features: FeatureNames | None = Field(default=None)
    """Default: `WORDSIGHT_DEFAULT_FEATURES`. An empty list only stores the images."""


def plan(run: Run, params: IngestParams) -> Iterator[Item]:
    from wordsight.formats.folders import image_files

    fix_versions(run, run.settings.default_features if params.features is None else params.features)
    folder = run.path(params.source)
    for path in image_files(folder):
        yield Item(path.relative_to(folder).as_posix(), {"path": str(path)})


def _load(run: Run, item: Item) -> Incoming | BadInput:
    from wordsight.formats.images import check_size

    try:
        path = run.permit(Path(item.data["path"]))
        check_size(path.stat().st_size, run.settings)
        return Incoming(item.name, path.read_bytes())
    except OSError as error:
        return BadInput(error.strerror)
    except BadInput as error:
        return error


def fetch(run: Run, params: IngestParams, items: list[Item]) -> list[Outcome]:
    loaded = [_load(run, item) for item in items]
    incoming = [image for image in loaded if isinstance(image, Incoming)]
    added = iter(images.add(run.store, params.collection, incoming))
    lacking = extraction.lacking(run.store, fixed_versions(run), [image.id for image in incoming])

    def outcome(image: Incoming | BadInput) -> Outcome:
        if isinstance(image, BadInput):
            return refused(image)
        if isinstance(is_new := next(added), BadInput):
            return refused(is_new)
        if image.id in lacking:
            return forward({"id": image.id, "new": is_new})
        return done() if is_new else skipped()

    return [outcome(image) for image in loaded]


KIND = Kind(IngestParams, plan, [Step("fetch", fetch), Step("extract", extract_step)], finish=versions_result)
