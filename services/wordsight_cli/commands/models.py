import json
from typing import Any

import click

from wordsight_cli.connection import connect
from wordsight_cli.options import json_option, task_option
from wordsight_cli.output import print_json, print_records, wants_json


@click.group()
def command() -> None:
    """List, promote and roll back models."""


@command.command("list")
@json_option
def list_models() -> None:
    """List trained versions and built-in models."""
    print_records(connect().models(), ("task", "name", "version", "kind", "aliases", "created_at"), "No models.")


@command.command()
@click.argument("name")
@task_option
@json_option
def show(name: str, task: str | None) -> None:
    """Show what a model was trained on and how it did. NAME is an alias, a name or NAME@VERSION."""
    from wordsight_client.calls import segment

    model = connect().call("GET", f"/v1/models/{segment(name)}", task=task)
    click.echo(json.dumps(model, indent=None if wants_json() else 2))


def _report(model: dict[str, Any], alias: str) -> None:
    if wants_json():
        print_json(model)
    elif alias in model["aliases"]:
        click.echo(f"The {model['task']} alias {alias} now points at {model['reference']}.")
    else:
        click.echo(f"The {model['task']} alias {alias} is gone.")


@command.command()
@click.argument("name")
@task_option
@click.option("--alias", default="default", show_default=True, help="The alias to move.")
@json_option
def promote(name: str, task: str | None, alias: str) -> None:
    """Make a model the default of its task. NAME is its latest version; NAME@VERSION any other."""
    _report(connect().promote(name, task=task, alias=alias), alias)


@command.command()
@click.argument("alias", default="default")
@task_option
@json_option
def rollback(alias: str, task: str | None) -> None:
    """Undo the last promotion."""
    _report(connect().roll_back(alias, task=task), alias)
