import os
from pathlib import Path
from typing import Any

import click

from wordsight_cli.connection import connect
from wordsight_cli.options import FILE_OR_FOLDER, comma_list, detach_option, json_option
from wordsight_cli.output import note, plain, wants_json
from wordsight_cli.waiting import Job, print_job, run_job


def _source(context: click.Context, argument: click.Parameter, text: str) -> str | Path:
    """An address goes to the job as it is; anything else must be a path that exists."""
    return text if "://" in text else FILE_OR_FOLDER.convert(text, argument, context)


def _listed_files(source: Path, folder: Path) -> dict[str, str] | None:
    """Where each file that a table lists is, by its path as written. None if the source lists no paths."""
    from wordsight.formats.archives import is_archive
    from wordsight.formats.coco import is_coco
    from wordsight.formats.manifests import read_manifest
    from wordsight_client.folders import is_image_name, places

    if source.is_dir() or is_image_name(source.name) or is_archive(source) or is_coco(source):
        return None
    paths, root = {row.path: None for row in read_manifest(source) if row.path}, str(folder.resolve())
    found = {path: next(filter(os.path.isfile, places(root, path)), None) for path in paths}
    return {path: place for path, place in found.items() if place} if paths else None


def _print_plan(job: Job) -> None:
    result = job["result"]
    for name, row_id in zip(result["names"], result["ids"], strict=True):
        click.echo(plain(f"Would remove {name}" + f" (id {row_id})" * bool(row_id)))
    if more := result["removing"] - len(result["names"]):
        click.echo(f"... and {more:,} more")
    for failure in result["failures"]:
        click.echo(f"Would fail {plain(failure)}")
    click.echo(
        ", ".join(f"{result[state]:,} {state}" for state in ("new", "changed", "unchanged", "failing")), nl=False
    )
    click.echo(f", {result['removing']:,} to remove. Nothing was changed.")
    for line in result["notes"]:
        note(line)


@click.command()
@click.argument("source", callback=_source)
@click.option("--collection", metavar="NAME", help="The collection to add to.  [default: default]")
@click.option(
    "--features",
    metavar="A,B",
    callback=comma_list,
    help="Features to extract, or 'none'.  [default: resnet50,siglip2,objects,places]",
)
@click.option(
    "--images",
    type=FILE_OR_FOLDER,
    metavar="DIR",
    help="The folder or archive with the images of a COCO file or a table.  [default: download them; a table's folder]",
)
@click.option("--id-column", metavar="COLUMN", help="The column of a table that holds your ids.  [default: id]")
@click.option("--in-place", is_flag=True, help="Leave the images of an s3:// prefix there, instead of copying them.")
@click.option("--sync", is_flag=True, help="Also remove this source's rows whose file has gone.")
@click.option("--dry-run", is_flag=True, help="Only say what would be added, changed and removed.")
@click.option("--force", is_flag=True, help="Sync even though most of the source's files have gone.")
@click.option("--source-name", metavar="NAME", help="What the source is known by between ingests.  [default: its path]")
@detach_option
@json_option
def command(source: str | Path, images: Path | None, features: list[str] | None, detach: bool, **params: Any) -> None:
    """Store images and extract their features.

    SOURCE is a folder, an image, a zip or tar archive, an s3:// prefix, a table with a path or url column, a list of
    URLs, or a COCO or COCO-Text annotation file. Running it again adds what is new and updates what has changed.
    """
    client, collection, listed = connect(), params["collection"] or "default", None
    if isinstance(source, Path) and not client.reads_paths and not (images and images.is_file()):
        listed = _listed_files(source, images or source.resolve().parent)
    inputs = client.ingest_inputs(source, images if listed is None else None, collection)
    if listed is not None:
        from wordsight.formats.manifests import bundled_name

        inputs["images"] = client.upload_changes(collection, listed, bundled_name)
    params = params | inputs | {"source_name": params["source_name"] or inputs.get("source_name")}
    params |= {"features": [] if features == ["none"] else features}
    run_job("ingest", params, detach=detach, show=_print_plan if params["dry_run"] and not wants_json() else print_job)
