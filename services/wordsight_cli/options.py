"""Options and argument types that commands share."""

from pathlib import Path
from typing import Any

import click

JSON = "wordsight.json"

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)


class _Output(click.Path):
    """Checked before a long job, not after it."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not Path(value).absolute().parent.is_dir():
            self.fail(f"the folder {Path(value).parent} does not exist", param, ctx)
        return super().convert(value, param, ctx)


OUTPUT = _Output(dir_okay=False, writable=True, path_type=Path)


def comma_list(_context: click.Context, _option: click.Parameter, value: str | None) -> list[str] | None:
    return None if value is None else [part.strip() for part in value.split(",") if part.strip()]


def _remember_json(context: click.Context, _option: click.Parameter, value: bool) -> None:
    if value:
        context.meta[JSON] = True


json_option = click.option(
    "--json", is_flag=True, expose_value=False, callback=_remember_json, help="Print only JSON on standard output."
)
detach_option = click.option("--detach", is_flag=True, help="Print the job and return, without waiting for it.")
collection_option = click.option("--collection", metavar="NAME", help="Only the images in this collection.")
match_option = click.option("--match", metavar="PATTERN", help="Only images with a name like this, such as 'cats/*'.")
since_option = click.option(
    "--since", metavar="TIME", help="Only rows added or changed since this time (ISO 8601, UTC)."
)
where_option = click.option(
    "--where",
    metavar="COLUMN=VALUE",
    multiple=True,
    help="Only rows that meet this; also !=, <, <=, > and >=. Give it again for each further condition.",
)
id_option = click.option(
    "--id", "ids", metavar="ID", multiple=True, help="Only the row with this id of yours. Repeatable."
)
task_option = click.option(
    "--task", type=click.Choice(["similarity", "rerank"]), help="Needed when both tasks have a model of this name."
)
