"""Models: their versions, what they were trained on, how they did, and which one is the default."""

from typing import Any

from flask import Response, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import Field

from wordsight.jobs import records
from wordsight.registry import service as registry
from wordsight.schemas.jobs import JobsQuery
from wordsight.schemas.registry import PromoteRequest, TaskQuery
from wordsight.store import models
from wordsight_web.admin.site import backend, page, parse, shown_in_page, site

EVALUATIONS_SHOWN = 3


class _RollBack(PromoteRequest):
    promotion: int = Field(ge=0, le=10**18)
    """The one that the page showed, which may no longer be the last."""


def _evaluations() -> list[dict[str, Any]]:
    return list(records.page(backend.store, JobsQuery(kind="evaluate", status="succeeded"))["jobs"])


@site.get("/models")
def model_list() -> Response:
    latest = {job["params"]["task"]: job for job in reversed(_evaluations())}
    moved = models.last_promotions(backend.store)
    return page("models", models=registry.listing(backend.store), moved=moved, latest=latest)


@site.get("/models/<task>/<reference>")
def model(task: str, reference: str) -> Response:
    shown = registry.show(backend.store, reference, parse(TaskQuery, request.args, task=task).task)
    evaluations = [
        job
        for job in _evaluations()
        if job["params"]["task"] == task and shown["reference"] in job["result"].get("models", {}).values()
    ]
    metrics = (shown["record"] or {}).get("metrics")
    return page("model", model=shown, metrics=metrics and _table(metrics), evaluations=evaluations[:EVALUATIONS_SHOWN])


def _table(metrics: dict[str, dict[str, float]]) -> tuple[list[str], list[list[Any]]]:
    columns = list(dict.fromkeys(column for row in metrics.values() for column in row))
    names = {"default": models.pinned("default")}  # Training compares with the built-in model.
    return ["", *columns], [[names.get(name, name), *map(row.get, columns)] for name, row in metrics.items()]


@site.post("/models/promote")
def promote() -> ResponseReturnValue:
    promotion = parse(PromoteRequest, request.form)
    promoted = registry.promote(backend.store, request.form["reference"], promotion)
    flash(f"The {promoted['task']} alias {promotion.alias} now points at {promoted['reference']}.")
    return redirect(url_for(".model_list"), 303)


@site.post("/models/roll-back")
def roll_back() -> ResponseReturnValue:
    asked = parse(_RollBack, request.form)
    with shown_in_page():
        model = registry.roll_back(backend.store, asked.alias, asked.task, asked.promotion)
        outcome = f"points at {model['reference']} again" if asked.alias in model["aliases"] else "is gone"
        flash(f"The {model['task']} alias {asked.alias} {outcome}.")
        return redirect(url_for(".model_list"), 303)
    return model_list()
