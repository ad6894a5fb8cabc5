"""Values as people read them: the templates' filters."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import humanize
from markupsafe import Markup

from wordsight_web.admin import charts, pace, wording


def number(value: Any) -> Any:
    """Whole numbers with separators, others to four figures. What is not a number is left as it is."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 1000 else f"{value:.4g}"
    return "–" if value is None else value


def percent(share: float) -> str:
    """Never 100% of what is not whole, nor 0% of what has begun."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def ago(moment: str | float) -> Markup:
    when = datetime.fromisoformat(moment) if isinstance(moment, str) else datetime.fromtimestamp(moment, UTC)
    seconds = (datetime.now(UTC) - when).total_seconds()
    return Markup('<time datetime="{0:%FT%TZ}" title="{0:%F %T} UTC">{1}</time>').format(
        when, "just now" if seconds < 60 else humanize.naturaltime(seconds)
    )


def in_utc(moment: str) -> str:
    """As a time picker takes it. Blank if it is no time."""
    try:
        when = datetime.fromisoformat(moment)
        return (when.astimezone(UTC).replace(tzinfo=None) if when.tzinfo else when).isoformat(timespec="milliseconds")
    except (ValueError, OverflowError):
        return ""


def until(start: str, end: str) -> str:
    seconds = (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()
    return f"{seconds:.1f} seconds" if seconds < 60 else humanize.precisedelta(seconds, format="%.0f")


def without(record: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name not in names}


def columns(rows: list[list[Any]]) -> list[tuple[bool, list[str]]]:
    """For each column of a table, whether it holds only figures, and its cells, all to the same decimal place."""
    shown = []
    for cells in zip(*rows, strict=True):
        places = max((len(number(cell).partition(".")[2]) for cell in cells if isinstance(cell, float)), default=0)
        texts = [f"{cell:,.{places}f}" if isinstance(cell, float) else str(number(cell)) for cell in cells]
        shown.append((all(re.fullmatch(r"([-+–\d.,%]| to )*", text) for text in texts), texts))
    return shown


def model_label(name: str, reference: str) -> str:
    """A model as it was asked for, with the version that this led to."""
    return reference if reference.partition("@")[0] == name or reference == name else f"{name} → {reference}"


def with_versions(table: dict[str, Any], models: dict[str, str]) -> dict[str, Any]:
    """A result's table with each model's version, since a name such as `default` may have moved since."""

    def versioned(cell: str) -> str:
        name, comma, rest = cell.partition(", ")
        return model_label(name, models[name]) + comma + rest if name in models else cell

    first, *others = table["columns"]
    if first == "model":
        return table | {"rows": [[versioned(row[0]), *row[1:]] for row in table["rows"]]}
    return table | {"columns": [first, *map(versioned, others)]}


def is_web_address(text: str) -> bool:
    """Whether a stored URL may become a link."""
    return re.match("https?://", text, re.IGNORECASE) is not None


FILTERS: dict[str, Callable[..., Any]] = {
    "number": number,
    "percent": percent,
    "ago": ago,
    "duration": humanize.naturaldelta,
    "in_utc": in_utc,
    "until": until,
    "without": without,
    "columns": columns,
    "label": wording.label,
    "with_versions": with_versions,
    "prose": wording.prose,
    "is_web_address": is_web_address,
    "pace": pace.pace,
    "axis": charts.axis,
}
