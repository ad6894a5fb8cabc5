from pathlib import Path
from typing import Any

import click

from wordsight_cli.connection import connect
from wordsight_cli.options import FILE, detach_option, json_option
from wordsight_cli.output import note, print_records, wants_json
from wordsight_cli.waiting import Job, follow, print_job

COLUMNS = ("name", "version", "served", "images", "model")


@click.group()
def command() -> None:
    """List feature versions, choose the one that is served, and import your own."""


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
    from wordsight_client.calls import segment

    name, _, version = reference.partition("@")
    if not (name and version):
        raise click.BadParameter("give a name and a version, as `wordsight features list` shows them")
    versions = connect().call("POST", f"/v1/features/{segment(name)}/switch", {"version": version, "force": force})
    print_records([row for row in versions["versions"] if row["name"] == name], COLUMNS, "")


@command.command("import")
@click.argument("name")
@click.argument("file", type=FILE)
@click.option("--collection", metavar="NAME", help="The collection that the ids are of.  [default: default]")
@click.option("--id-column", metavar="NAME", help="The column of your ids.  [default: id]")
@click.option("--column", metavar="NAME", help="The column of vectors.  [default: vector]")
@click.option("--replace", is_flag=True, help="They come from another model: keep none of the vectors served now.")
@click.option("--switch/--no-switch", default=None, help="Serve a new version.  [default: if your key may]")
@detach_option
@json_option
def import_file(name: str, file: Path, detach: bool, **options: Any) -> None:
    """Load a Parquet file of vectors that were computed elsewhere, as the feature NAME.

    Changed vectors make a new version. To add to a version that is not served, give NAME@VERSION.
    """

    def show(job: Job) -> None:
        print_job(job)
        if job["result"]["served"] and not wants_json():
            note("Serving {feature}, of {dimensions:,} dimensions.".format(**job["result"]))

    follow(connect().submit_import(name, file, **options), detach=detach, show=show)
