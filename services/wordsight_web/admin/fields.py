"""A job form's fields, read off the kind's parameter model."""

import inspect
import json
from dataclasses import dataclass
from typing import Any, Literal, get_args

from pydantic import BaseModel, RootModel

from wordsight.images.schemas import IngestParams
from wordsight.jobs.discovery import find_kind, kind_module
from wordsight.schemas.jobs import Reference
from wordsight.store.store import Store
from wordsight.texts.schemas import AddTextsParams
from wordsight_web.admin import choices as offered

Widget = Literal[
    "hidden",
    "file",
    "files",
    "folder",
    "select",
    "checks",
    "switch",
    "number",
    "moment",
    "text",
    "list",
    "lines",
    "json",
]

_SCALARS: dict[str, Widget] = {"boolean": "switch", "integer": "number", "number": "number", "string": "text"}
_NAMING_WHAT_EXISTS = ("collection", "feature", "model", "relatedness")
_MAY_HOLD_COMMAS = ("where", "ids")
_MAKING_COLLECTIONS = (IngestParams, AddTextsParams)


@dataclass(frozen=True)
class Field:
    name: str
    widget: Widget
    help: str
    required: bool
    default: list[str]
    choices: offered.Choices
    """All that may be chosen; for text, only suggestions."""

    def as_typed(self, value: Any) -> list[str]:
        return _as_typed(self.widget, value)


def purpose(kind: str) -> str:
    """The first line of the kind's module, less its name."""
    text = inspect.getdoc(kind_module(kind)) or ""
    text = text.partition("\n")[0].removeprefix(f"`{kind}`: ")
    return text[:1].upper() + text[1:]


def variants(kind: str) -> dict[str, type[BaseModel]]:
    """A kind has one form, or one for each member of its union, named by the value that tells them apart."""
    model = find_kind(kind).params
    if not issubclass(model, RootModel):
        return {"": model}
    root = model.model_fields["root"]
    members = get_args(root.annotation)
    return {get_args(member.model_fields[root.discriminator].annotation)[0]: member for member in members}


def fields_of(store: Store, model: type[BaseModel]) -> list[Field]:
    """Required fields first."""
    whole = model.model_json_schema()
    fields = []
    for name, info in model.model_fields.items():
        outer = whole["properties"][name]
        schema = _plain(outer, whole)
        fixed = map(str, _plain(schema.get("items", schema), whole).get("enum", ()))
        choices = {value: value for value in fixed} or offered.for_field(store, model, name)
        text = outer.get("description") or schema.get("description", "")
        widget = _widget(schema, whole, choices, _is_input(info.annotation, *info.metadata))
        if widget == "file" and "folder" in text:
            widget = "folder"
        elif name in _MAY_HOLD_COMMAS:
            widget = "lines"
        elif name in _NAMING_WHAT_EXISTS and model not in _MAKING_COLLECTIONS:
            widget = "select"
        default = schema.get("const") if info.is_required() else info.get_default(call_default_factory=True)
        if name == "features" and default is None and not info.is_required():
            default = store.settings.default_features
        fields.append(Field(name, widget, text, info.is_required(), _as_typed(widget, default), choices))
    return sorted(fields, key=lambda field: not field.required)


def _plain(schema: dict[str, Any], whole: dict[str, Any]) -> dict[str, Any]:
    """Without its reference, and without null as an alternative."""
    if "$ref" in schema:
        return dict(whole["$defs"][schema["$ref"].rpartition("/")[2]])
    if others := [other for other in schema.get("anyOf", ()) if other.get("type") != "null"]:
        return _plain(others[0], whole) if len({other.get("type") for other in others}) == 1 else schema
    return schema


def _is_input(*parts: Any) -> bool:
    """Whether the type is built on `Reference`, as `Input` is and those that also take `collection:NAME`."""
    return any(part is get_args(Reference)[1] or _is_input(*get_args(part)) for part in parts)


def _widget(schema: dict[str, Any], whole: dict[str, Any], choices: offered.Choices, is_input: bool) -> Widget:
    if "const" in schema:
        return "hidden"
    if schema.get("type") == "array":
        entries = schema.get("prefixItems") or [schema["items"]]
        if not all(_plain(entry, whole).get("type") in _SCALARS for entry in entries):
            return "json"
        return "files" if is_input else "checks" if choices else "list"
    if is_input:
        return "file"
    if "enum" in schema:
        return "select"
    return "moment" if schema.get("format") == "date-time" else _SCALARS.get(schema.get("type", ""), "json")


def _as_typed(widget: Widget, value: Any) -> list[str]:
    """A value as the browser would send it."""
    if value is None or value is False:
        return []
    if widget == "json":
        return [json.dumps(value, default=BaseModel.model_dump)]
    if widget in ("checks", "files", "list", "lines"):
        return (
            [*map(str, value)] if widget == "checks" else [(", " if widget == "list" else "\n").join(map(str, value))]
        )
    return [str(value)]
