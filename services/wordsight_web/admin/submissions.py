"""From a filled-in job form to the job's parameters."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from werkzeug.datastructures import FileStorage, MultiDict

from wordsight.store import files
from wordsight.store.store import Store
from wordsight_web.admin.fields import Field


def keep_uploads(
    store: Store, fields: list[Field], form: MultiDict[str, str], uploads: MultiDict[str, FileStorage]
) -> MultiDict[str, str]:
    """The form with each upload stored and replaced by its id, so that a refused form need not send it again."""
    typed = MultiDict(form)
    for field in fields:
        chosen = [upload for upload in uploads.getlist(field.name) if upload.filename]
        if ids := [_save(store, upload) for upload in chosen]:
            earlier = typed.get(field.name, "").splitlines() if field.widget == "files" else []
            typed[field.name] = "\n".join(dict.fromkeys(earlier + ids))
    return typed


def _save(store: Store, upload: FileStorage) -> str:
    with tempfile.NamedTemporaryFile() as file:
        upload.save(file.name)
        return files.save(store, Path(file.name), str(upload.filename))


def read_params(
    model: type[BaseModel], fields: list[Field], typed: MultiDict[str, str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The parameters, and a message for each field at fault. A fault of the whole is under the name ""."""
    params, faults = {}, {}
    for field in fields:
        try:
            if (value := _value(field, typed)) is not None:
                params[field.name] = value
        except (ValueError, RecursionError) as error:
            faults[field.name] = f"This is not JSON: {error}"
    try:
        model.model_validate(params)
    except ValidationError as error:
        for fault in error.errors():
            message = fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "missing" or (fault["type"] == "too_short" and not fault["input"]):
                message = "This is required."
            faults.setdefault(str(fault["loc"][0]) if fault["loc"] else "", message)
    return params, faults


def _value(field: Field, typed: MultiDict[str, str]) -> Any:
    """None for a blank field, which then takes its default. Pydantic turns text into numbers and times."""
    if field.widget == "switch":
        return field.name in typed
    if field.widget == "checks":
        return typed.getlist(field.name)
    if not (text := typed.get(field.name, "").strip()):
        return None
    if field.widget in ("list", "files"):
        return [part.strip() for part in re.split("," if field.widget == "list" else "\n", text) if part.strip()]
    return json.loads(text) if field.widget == "json" else text
