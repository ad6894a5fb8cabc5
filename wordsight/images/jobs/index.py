"""`index`: build and save the search indexes of large collections, so that no search has to wait for one."""

from typing import Any

from wordsight.encoders.specs import stored
from wordsight.errors import BadInput
from wordsight.images.index import Index, collection_states
from wordsight.images.schemas import IndexParams
from wordsight.jobs.kind import Kind
from wordsight.jobs.run import Run
from wordsight.store import images, ledger, versions


def build(run: Run, params: IndexParams) -> dict[str, Any]:
    store, exact_up_to = run.store, run.settings.exact_search_rows
    if params.collection:
        images.collection_id(store, params.collection)
    version = versions.lookup(store, params.feature)
    if stored(version.spec).output != "vector":
        raise BadInput(f"feature: {version.name} is not a vector, so it cannot be searched.")
    rows = []
    for collection in collection_states(store, version, params.collection):
        if collection.rows > exact_up_to:
            run.report(stage=f"indexing {collection.name}", completed=0, of=collection.rows)
            index = Index(version, collection, exact_up_to)
            index.follow(store, collection, lambda size: run.report(completed=size))
            if len(index.vectors.ids) > exact_up_to:
                ledger.purge(store, index.save(store))
                rows.append([collection.name, len(index.vectors.ids), index.vectors.size_bytes >> 20])
    if not rows:
        return {"notes": [f"No index is needed: up to {exact_up_to:,} rows with {version.name} are searched exactly."]}
    return {
        "tables": [{"title": f"Indexes of {version.reference}", "columns": ["collection", "rows", "MB"], "rows": rows}]
    }


KIND = Kind(IndexParams, finish=build, finish_queue="extract")
