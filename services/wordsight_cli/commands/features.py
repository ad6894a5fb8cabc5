import click

from wordsight_cli.connection import connect
from wordsight_cli.options import json_option
from wordsight_cli.output import print_records

COLUMNS = ("name", "version", "served", "images", "model")


@click.group()
def command() -> None:
    """List feature versions and choose the one that is served."""


@command.command("list")
@json_option
def list_versions() -> None:
    """List the stored versions of each feature."""
    versions = connect().call("GET", "/v1/features")["versions"]
    print_records(versions, COLUMNS, "No features. Extract some with `wordsight ingest FOLDER`.")


@command.command()
@click.argument("reference", metavar="NAME@VERSION")
@click.option("--force", is_flag=True, help="Switch though some images have only the version that is served now.")
@json_option
def switch(reference: str, force: bool) -> None:
    """Serve another stored version of a feature."""
    from wordsight_client.client import segment

    name, _, version = reference.partition("@")
    if not (name and version):
        raise click.BadParameter("give a name and a version, as `wordsight features list` shows them")
    versions = connect().call("POST", f"/v1/features/{segment(name)}/switch", {"version": version, "force": force})
    print_records([row for row in versions["versions"] if row["name"] == name], COLUMNS, "")
