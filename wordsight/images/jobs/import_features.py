"""`import-features`: load vectors that were computed elsewhere as a feature of a collection's images."""

from collections.abc import Iterator
from typing import Any

from wordsight.errors import Conflict
from wordsight.formats.feature_tables import read_feature_table
from wordsight.images import catalogue, importing
from wordsight.images.importing import CheckedTable
from wordsight.images.schemas import ImportFeaturesParams
from wordsight.jobs.kind import Item, Kind, done, skipped
from wordsight.jobs.run import Run
from wordsight.store import images, versions
from wordsight.store.versions import Version


def plan(run: Run, params: ImportFeaturesParams) -> Iterator[Item]:
    """The whole file is checked before anything is stored."""
    store = run.store
    importing.check_name(store, params.name)
    images.collection_id(store, params.collection)
    run.report(stage="checking the file")
    source = read_feature_table(run.path(params.file), params.id_column, params.column)
    table = CheckedTable(store, params.collection, source, run.check)
    added: set[str] = set()
    if table.images:
        version, base = _choose_version(run, params, table)
        run.use([version.reference])
        run.report(feature=version.reference, dimensions=table.dimensions, stage="storing")
        for batch in table.vectors():
            added |= importing.add_missing(store, version, batch)
        if base and (carried := importing.carry_over(store, base, version, run.check)):
            run.report(carried=f"{carried:,} images that the file has no vector for keep those of {base.reference}.")
    for number, row_id in enumerate(table.ids, 1):
        outcome = table.refusals.get(number) or (done() if table.images[number] in added else skipped())
        yield Item(row_id or f"row {number}", key=str(number), outcome=outcome)


def _choose_version(run: Run, params: ImportFeaturesParams, table: CheckedTable) -> tuple[Version, Version | None]:
    """The version to store into, and the one to take other images' vectors from."""
    store = run.store
    if params.version:
        named = versions.lookup(store, f"{params.name}@{params.version}")
        if (length := named.spec["dimensions"]) != table.dimensions:
            raise Conflict(f"The vectors of {named.reference} have {length:,} numbers, and these {table.dimensions:,}.")
        if importing.changes_any(store, named, table):
            raise Conflict(f"{named.reference} has other vectors for these rows. Import them as {params.name}.")
        return named, None
    base = None if params.replace else importing.version_to_extend(store, params.name, table.dimensions)
    if base:
        run.use([base.reference])
        if not importing.changes_any(store, base, table):
            return base, None
    return importing.new_version(store, params.name, table, base), base


def finish(run: Run, params: ImportFeaturesParams) -> dict[str, Any]:
    if "feature" not in run.progress:
        return {}
    version = versions.lookup(run.store, run.progress["feature"])
    is_served = version.served
    if params.switch and not is_served:
        catalogue.switch(run.store, version)
        is_served = True
    notes = [run.progress["carried"]] if "carried" in run.progress else []
    if not is_served:
        notes.append(
            f"{version.reference} is stored beside the served version. "
            f"To serve it, with an admin key: wordsight features switch {version.reference}"
        )
    return {"feature": version.reference, "dimensions": run.progress["dimensions"], "served": is_served, "notes": notes}


KIND = Kind(ImportFeaturesParams, plan=plan, chunk_size=2000, finish=finish)
