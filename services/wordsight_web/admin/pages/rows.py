"""Changing a collection's rows, from the page of their image."""

from flask import flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from wordsight.images import catalogue, deletion, row_service
from wordsight.images.schemas import RowChange, RowQuery, Selection
from wordsight.store.columns import parse_cells
from wordsight_web.admin.site import backend, parse, site


@site.post("/rows/change")
def change_row() -> ResponseReturnValue:
    row = parse(RowQuery, request.form)
    types = next(iter(catalogue.column_types(backend.store, Selection(collection=row.collection)).values()), {})
    cells = parse_cells([request.form.get("cell", "")], types)
    change = parse(RowChange, MultiDict(), columns=cells)
    changed = row_service.put(backend.store, backend.infer, row.collection, row.id, change)
    flash("Changed the row.")
    return redirect(url_for(".image", image_id=changed["id"]), 303)


@site.post("/rows/remove")
def remove_row() -> ResponseReturnValue:
    row = parse(RowQuery, request.form)
    row_service.remove(backend.store, row.collection, row.id)
    flash("Removed the row.")
    return redirect(url_for(".images", collection=row.collection), 303)


@site.post("/collections/prune")
def prune_collection() -> ResponseReturnValue:
    deleted = deletion.prune_history(backend.store, parse(Selection, request.form).collection or "", None)
    flash(f"Pruned the history, and deleted {deleted:,} images that only it held.")
    return redirect(url_for(".collections"), 303)
