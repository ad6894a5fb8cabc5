import click

from wordsight_cli.connection import connect
from wordsight_cli.options import json_option
from wordsight_cli.output import print_json, print_records, wants_json


@click.group()
def command() -> None:
    """List, prune and delete collections of images."""


@command.command("list")
@json_option
def list_collections() -> None:
    """List collections, with how many of their images have each feature."""
    collections = connect().collections()
    if not wants_json():
        for collection in collections:
            collection["features"] = [f"{name} {count:,}" for name, count in collection["features"].items()]
            collection["columns"] = list(collection["columns"])
    print_records(
        collections,
        ("name", "rows", "images", "features", "columns"),
        "No collections. Make one with `wordsight ingest FOLDER`.",
    )


@command.command()
@click.argument("name")
@click.confirmation_option(prompt="Delete this collection, and its images that no other collection holds?")
@json_option
def delete(name: str) -> None:
    """Delete a collection, and those of its images that no other collection holds."""
    from wordsight_client.calls import segment

    deleted = connect().call("DELETE", f"/v1/collections/{segment(name)}", repeatable=False)
    if wants_json():
        print_json(deleted)
    else:
        click.echo(
            f"Deleted the collection and {deleted['images']:,} images. `wordsight compact` reclaims their vectors."
        )


@command.command()
@click.argument("name")
@click.option("--until", metavar="TIME", help="Only what was changed or removed by this time.")
@click.confirmation_option(prompt="Forget this collection's earlier rows? Exports pinned to their time will fail.")
@json_option
def prune(name: str, until: str | None) -> None:
    """Forget rows that were changed or removed, and delete the images that only they held."""
    deleted = connect().prune(name, until)
    if wants_json():
        print_json(deleted)
    else:
        click.echo(
            f"Pruned the history, and deleted {deleted['images']:,} images. `wordsight compact` reclaims their vectors."
        )
