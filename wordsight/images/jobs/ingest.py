"""`ingest`: bring images into a collection, and extract their features."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

from wordsight.errors import BadInput, NotFound
from wordsight.images import catalogue, extraction
from wordsight.images.extract_step import extract_step, fix_versions, fixed_versions, refused, versions_result
from wordsight.images.ingesting.recognising import recognise
from wordsight.images.schemas import IngestParams, Selection
from wordsight.jobs.kind import Item, Kind, Outcome, Step, done, forward, skipped
from wordsight.jobs.run import Run
from wordsight.store import images, rows
from wordsight.store.incoming import Incoming
from wordsight.store.store import Store


def plan(run: Run, params: IngestParams) -> Iterator[Item]:
    """An item's data is an `Incoming` to load; or, if planning had its bytes in hand, the `id` that was stored."""
    from wordsight.images.ingesting import listing
    from wordsight.images.ingesting.source import IngestInput

    if not params.dry_run:
        fix_versions(run, run.settings.default_features if params.features is None else params.features)
        yield from listing.items(IngestInput(run, params))


def fetch(run: Run, params: IngestParams, items: list[Item]) -> list[Outcome]:
    """Goes on with `{"id", "new"}`, where `new` says whether the collection gained or changed anything."""
    waiting = {at: Incoming.from_json(item.data) for at, item in enumerate(items) if "origin" in item.data}
    brought = dict(_bring_in(run, params.collection, waiting))
    stored = [brought.get(at, item.data) for at, item in enumerate(items)]
    lacking = extraction.lacking(run.store, fixed_versions(run), [it["id"] for it in stored if isinstance(it, dict)])
    return [
        refused(data, waiting[at].place)
        if isinstance(data, BadInput)
        else forward(data)
        if data["id"] in lacking
        else _ended(data)
        for at, data in enumerate(stored)
    ]


def _bring_in(run: Run, collection: str, waiting: dict[int, Incoming]) -> Iterator[tuple[int, Any]]:
    from wordsight.images.ingesting.loading import in_groups, load_all

    source_key = run.progress.get("source_key")
    recognise(run.store, collection, source_key, list(waiting.values()))
    known = [(at, image) for at, image in waiting.items() if image.id]
    unknown = {at: image for at, image in waiting.items() if not image.id}
    for group in in_groups(chain(known, load_all(run, unknown))):
        added = images.add(run.store, collection, list(group.values()), source_key)
        for (at, image), is_new in zip(group.items(), added, strict=True):
            redirect = {"redirected_to": image.redirected_to, "name_key": image.name_key} if image.redirected_to else {}
            yield at, is_new if isinstance(is_new, BadInput) else {"id": image.id, "new": is_new} | redirect


def _ended(data: dict[str, Any]) -> Outcome:
    return done(data) if "redirected_to" in data else done() if data["new"] else skipped()


def extract(run: Run, params: IngestParams, items: list[Item]) -> list[Outcome]:
    pairs = zip(items, extract_step(run, params, items), strict=True)
    return [_ended(item.data | {"new": True}) if outcome.status == "done" else outcome for item, outcome in pairs]


def finish(run: Run, params: IngestParams) -> dict[str, Any]:
    from wordsight.images.ingesting import listing, placeholders
    from wordsight.images.ingesting.source import IngestInput

    if params.dry_run:
        return listing.dry_run(IngestInput(run, params))
    placeholders.fail_the_rest(run, params.collection)
    if (types := run.progress.get("types")) and params.collection in catalogue.collection_names(run.store):
        rows.narrow_types(run.store, params.collection, types)
    result, removed = versions_result(run), run.progress.get("removed", 0)
    cause = "are no longer in the source" if params.sync else "now have another id"
    notes = [f"Removed {removed:,} rows whose files {cause}."] * bool(removed) + run.progress.get("source_notes", [])
    return result | {"removed": removed, "notes": notes + result["notes"]}


def kept(store: Store, params: IngestParams, since: datetime) -> str | None:
    try:
        added = catalogue.count(store, catalogue.selected(store, Selection(collection=params.collection, since=since)))
    except NotFound:
        return None
    gained = f"The collection {params.collection!r} has gained {added:,} images since this job began."
    return f"{gained} They stay, and count as done once a retry has given them their features." if added else None


KIND = Kind(IngestParams, plan, [Step("fetch", fetch), Step("extract", extract)], finish=finish, kept=kept)
