"""Writes docs/settings.md from the settings themselves: `python -m tests.docs.settings_page`."""

from pathlib import Path

from wordsight.settings import Settings

PAGE = Path(__file__).parents[2] / "docs/settings.md"
INTRODUCTION = """# Settings

Each setting is an environment variable. Lists are separated by commas. Give every process of a cluster the same values.

| Variable | Default | Meaning |
|---|---|---|
"""


def render():
    rows = []
    for name, field in Settings.model_fields.items():
        assert field.description, f"{name} has no description"
        default = "" if field.default_factory or field.default in (None, [], {}) else field.default
        shown = ",".join(default) if isinstance(default, list) else default
        rows.append(f"| `WORDSIGHT_{name.upper()}` | {f'`{shown}`' if shown != '' else ''} | {field.description} |\n")
    return INTRODUCTION + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(render())
