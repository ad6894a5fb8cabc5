"""The step that extracts features, shared by every kind of job that has one."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Select

from wordsight.encoders.extractor import find_extractor
from wordsight.errors import BadImage, BadInput, Conflict, TooLarge
from wordsight.images import catalogue, extraction
from wordsight.images.schemas import Selection
from wordsight.jobs.kind import Item, Outcome, done, failed, skipped
from wordsight.jobs.run import Run
from wordsight.sources.failures import FetchFailed
from wordsight.store import versions
from wordsight.store.versions import Version

_SLOW_S, _SLOW_AT_ONCE = 0.7, 16


def fix_versions(run: Run, features: Sequence[str], backfilled: Selection | None = None) -> list[Version]:
    """Settle the versions once, while planning, so that all workers extract the same whatever their settings."""
    if "features" not in run.progress:
        run.report(features=[version.reference for version in extraction.targets(run.store, features, backfilled)])
    run.use(run.progress["features"])
    return fixed_versions(run)


def fixed_versions(run: Run) -> list[Version]:
    return [versions.lookup(run.store, reference) for reference in run.progress["features"]]


def already_extracted(run: Run, complete: Select[*tuple[Any, ...]]) -> Iterator[Item]:
    """One skipped item for all the images of a `catalogue.selected` query."""
    if "already" not in run.progress:
        # Counted once: after a restart, the job's own work would be among them.
        run.report(already=catalogue.count(run.store, complete))
    if already := run.progress["already"]:
        yield Item("already extracted", size=already, outcome=skipped())


def refused(error: BadInput, place: str = "") -> Outcome:
    """The outcome of an image that could not be used."""
    if isinstance(error, FetchFailed):
        return failed(error.cause, host=error.host or None)
    causes = {BadImage: "not a whole image", TooLarge: "too large", Conflict: "its id is repeated"}
    cause = next((cause for kind, cause in causes.items() if isinstance(error, kind)), "cannot be read")
    return failed(cause, f"{error}{place}")


def extract_step(run: Run, _: Any, items: list[Item]) -> list[Outcome]:
    """Each item's data is `{"id": image id}`, with `"new": true` if the job has already done something for it.

    With `"pixels"`, it has tickets for what the decode that checked it gave.
    """
    from wordsight.images.feeding import pixels_of

    tickets = {item.data["id"]: item.data["pixels"] for item in items if "pixels" in item.data}
    ids = [item.data["id"] for item in items]
    worked = extraction.fill(run.store, fixed_versions(run), ids, partial(pixels_of, run, tickets))

    def outcome(image_id: str, is_new: bool) -> Outcome:
        if error := worked.get(image_id):
            return refused(error)
        return done() if is_new or image_id in worked else skipped()

    return [outcome(item.data["id"], item.data.get("new", False)) for item in items]


def images_at_once(run: Run) -> int:
    """Few enough that slow features still show progress, and stop soon when they are cancelled."""
    cost_s = sum(find_extractor(version.spec["method"]).cost_s for version in fixed_versions(run))
    return _SLOW_AT_ONCE if cost_s > _SLOW_S else extraction.IMAGES_AT_ONCE


def versions_result(run: Run, *, switched: bool = False) -> dict[str, Any]:
    """A job's result: the versions extracted, the plan's notes, and what to do about versions that are not served."""
    extracted = fixed_versions(run)
    notes = [_stored_beside(run, version) for version in extracted if not (version.served or switched)]
    notes += [note for version in extracted for note in extraction.notes(run.store, version, run.submitted_at)]
    return {"features": [version.reference for version in extracted], "notes": run.progress.get("notes", []) + notes}


def _stored_beside(run: Run, version: Version) -> str:
    served = versions.find(run.store, version.name)
    differs = served is not None and served.is_fast != version.is_fast
    which = f", and only {'the new' if version.is_fast else 'the served'} one is fast (WORDSIGHT_PRECISION)" * differs
    return (
        f"{version.reference} is stored beside the served version{which}. "
        f"To serve it: wordsight backfill --features {version.reference} --switch"
    )
