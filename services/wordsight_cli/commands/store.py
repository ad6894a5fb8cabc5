import os
import sys
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from wordsight.errors import BadInput, WordsightError
from wordsight_cli.options import json_option
from wordsight_cli.output import print_json, wants_json

if TYPE_CHECKING:
    from wordsight.store.store import Store


@click.group()
def command() -> None:
    """Back up a store, or move it between embedded and cluster mode."""
    if os.environ.get("WORDSIGHT_URL"):
        raise BadInput(
            "WORDSIGHT_URL is set, but a store is not copied through its server. Unset it, and name the store itself: "
            "WORDSIGHT_HOME, or the cluster's variables."
        )


@command.command()
@click.option("--to", type=click.Choice(["cluster", "embedded"]), help="Default: the one that is empty.")
@json_option
def copy(to: Literal["cluster", "embedded"] | None) -> None:
    """Copy the embedded store in WORDSIGHT_HOME to the cluster that the variables name, or back.

    The source is left as it is. Run the command again to go on with a copy that was stopped.
    """
    from wordsight.maintenance.destinations import for_copy
    from wordsight.settings import load_settings

    with ExitStack() as stack:
        _copy(*for_copy(load_settings(), to, stack))


@command.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@json_option
def backup(folder: Path) -> None:
    """Copy the store, while it runs, into a new folder. To restore it, point WORDSIGHT_HOME there."""
    from wordsight.maintenance.destinations import for_backup
    from wordsight.settings import load_settings

    with ExitStack() as stack:
        _copy(*for_backup(load_settings(), folder, stack))


def _copy(source: "Store", target: "Store") -> None:
    from rich.console import Console

    from wordsight.maintenance.copying import copy_store

    with Console(file=sys.stderr).status("Copying") as status:
        copied = copy_store(source, target, lambda so_far: status.update(f"{so_far.objects:,} objects copied"))
    origin, where = (store.settings.home if store.db.is_embedded else "the cluster" for store in (source, target))
    if wants_json():
        print_json(asdict(copied))
    else:
        objects = copied.objects - len(copied.missing)
        click.echo(f"Copied and checked {objects:,} objects and {copied.rows:,} rows, from {origin} to {where}.")
    if copied.missing:
        raise WordsightError(
            f"{len(copied.missing):,} objects are missing from {source.objects}, and so from the copy, "
            f"such as {copied.missing[0]}."
        )
