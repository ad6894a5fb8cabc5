"""`ingest`: bring images into a collection, and extract their features."""

from collections.abc import Iterator
from datetime import datetime

from pydantic import Field

from wordsight.errors import BadInput, NotFound
from wordsight.images import catalogue, extraction
from wordsight.images.extract_step import extract_step, fix_versions, fixed_versions, refused, versions_result
from wordsight.images.schemas import FeatureNames, Selection
from wordsight.jobs.kind import Item, Kind, Outcome, Step, done, failed, forward, skipped
from wordsight.jobs.run import Run
from wordsight.schemas.base import Name, Schema
from wordsight.schemas.jobs import Input
from wordsight.store.store import Store


class IngestParams(Schema):
    source: Input
    """A folder, an image, an archive, an s3:// prefix, a URL list, or a COCO or COCO-Text file."""
    collection: Name = "default"
    images: Input | None = None
    """A folder or archive with a COCO file's images. Without it they are downloaded."""
    in_place: bool = False
    """Leave the images of an s3:// prefix where they are, instead of copying them."""
    features: FeatureNames | None = Field(default=None)
    """Default: `WORDSIGHT_DEFAULT_FEATURES`. An empty list only stores the images."""


def plan(run: Run, params: IngestParams) -> Iterator[Item]:
    """An item's data is an `Entry` to fetch; or, if planning had its bytes in hand, the `id` stored or a `failure`."""
    from wordsight.images.ingesting.listing import list_items

    fix_versions(run, run.settings.default_features if params.features is None else params.features)
    return list_items(run, params.source, params.collection, images=params.images, in_place=params.in_place)


def fetch(run: Run, params: IngestParams, items: list[Item]) -> list[Outcome]:
    from wordsight.images.ingesting.entries import Entry
    from wordsight.images.ingesting.storing import bring_in

    brought = iter(bring_in(run, params.collection, [Entry(**item.data) for item in items if "origin" in item.data]))

    def first_outcome(item: Item) -> Outcome:
        if "failure" in item.data:
            return failed(*item.data["failure"])
        if "id" in item.data:
            return forward(item.data)
        return refused(result) if isinstance(result := next(brought), BadInput) else forward(result._asdict())

    outcomes = [first_outcome(item) for item in items]
    ids = [outcome.data["id"] for outcome in outcomes if outcome.data]
    lacking = extraction.lacking(run.store, fixed_versions(run), ids)
    return [
        outcome if not outcome.data or outcome.data["id"] in lacking else done() if outcome.data["new"] else skipped()
        for outcome in outcomes
    ]


def kept(store: Store, params: IngestParams, since: datetime) -> str | None:
    try:
        added = catalogue.count(store, catalogue.selected(store, Selection(collection=params.collection, since=since)))
    except NotFound:
        return None
    gained = f"The collection {params.collection!r} has gained {added:,} images since this job began."
    return f"{gained} They stay, and count as done once a retry has given them their features." if added else None


KIND = Kind(
    IngestParams, plan, [Step("fetch", fetch), Step("extract", extract_step)], finish=versions_result, kept=kept
)
