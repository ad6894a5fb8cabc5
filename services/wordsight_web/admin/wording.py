"""Our own messages, which are written for the command line, as a page says them."""

import html
import re
from functools import cache
from typing import Any

from flask import url_for
from markupsafe import Markup, escape

from wordsight.jobs.discovery import find_kind, kind_names

_KINDS = {
    "backfill": "backfill",
    "compact": "compact",
    "features import": "import-features",
    "texts add": "add-texts",
    "texts encode": "encode-texts",
    "train relatedness": "train-relatedness",
    "vectors align": "align-vectors",
    "vectors import": "import-vectors",
}
"""The commands that a job's form stands for. Others, such as `wordsight migrate`, do need a terminal."""
_COMMAND = re.compile(rf"`wordsight ({'|'.join(_KINDS)})\b([^`]*)`|(?<=: )wordsight (backfill)( --.*)$")
_REWRITES = (
    (r"\bRun (?=`wordsight (" + "|".join(_KINDS) + "))", "Use "),
    (r" See `wordsight \w+ list`\.", ""),
    (r"Upload it to /v1/\w+ (first|and give its id)\.", "Upload it."),
    (r"with --model (\S+), or make it the default: wordsight .*", r"as \1, or promote it on the Models page."),
)


def prose(message: str) -> Markup:
    """Commands become links to their forms, options become those forms' labels, and backticks become code."""
    text = str(escape(message))
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    text = _COMMAND.sub(_link_to_form, text)
    return Markup(re.sub(r"`([^`]+)`|(?<![^ ])--([a-z-]+)(?![^ ,.]|\.\w)", _code_or_label, text))


def label(name: str) -> str:
    """A field's or a kind's name as a heading."""
    return name[:1].upper() + re.sub("[_-]", " ", name[1:])


def _link_to_form(found: re.Match[str]) -> str:
    kind, options = _KINDS[found[1] or found[3]], html.unescape(found[2] or found[4] or "")
    given = re.findall(r" --([a-z-]+)(?: (?!--)(.+?))?(?= --|$)", options)
    fields: dict[str, Any] = {name.replace("-", "_"): value or "on" for name, value in given if name in _options()}
    return Markup('<a href="{}">the {} form</a>').format(url_for("admin.new_job", kind=kind, **fields), label(kind))


def _code_or_label(found: re.Match[str]) -> str:
    if found[1]:
        return f"<code>{found[1]}</code>"
    return f"“{label(found[2])}”" if found[2] in _options() else found[0]


@cache
def _options() -> set[str]:
    """Every job's parameters, spelt as options are."""
    schemas = [find_kind(kind).params.model_json_schema() for kind in kind_names()]
    forms = [form for schema in schemas for form in (schema, *schema.get("$defs", {}).values())]
    return {name.replace("_", "-") for form in forms for name in form.get("properties", ())}
