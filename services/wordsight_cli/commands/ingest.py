from pathlib import Path

import click

from wordsight_cli.connection import stage
from wordsight_cli.options import FILE_OR_FOLDER, comma_list, detach_option, json_option
from wordsight_cli.waiting import run_job


def _source(context: click.Context, argument: click.Parameter, text: str) -> str | Path:
    """An address goes to the job as it is; anything else must be a path that exists."""
    return text if "://" in text else FILE_OR_FOLDER.convert(text, argument, context)


@click.command()
@click.argument("source", callback=_source)
@click.option("--collection", metavar="NAME", help="The collection to add to.  [default: default]")
@click.option(
    "--images",
    type=FILE_OR_FOLDER,
    metavar="DIR",
    help="The folder or archive with a COCO file's images.  [default: download them]",
)
@click.option("--in-place", is_flag=True, help="Leave the images of an s3:// prefix there, instead of copying them.")
@click.option(
    "--features",
    metavar="A,B",
    callback=comma_list,
    help="Features to extract, or 'none'.  [default: resnet50,siglip2,objects,places]",
)
@detach_option
@json_option
def command(
    source: str | Path,
    collection: str | None,
    images: Path | None,
    in_place: bool,
    features: list[str] | None,
    detach: bool,
) -> None:
    """Store images and extract their features.

    SOURCE is a folder, an image, a zip or tar archive, an s3:// prefix, a list of URLs (text, CSV or Parquet), or a
    COCO or COCO-Text annotation file. Running it again adds only what is new.
    """
    params = {
        "source": stage(source) if isinstance(source, Path) else source,
        "collection": collection,
        "images": images and stage(images),
        "in_place": in_place,
        "features": [] if features == ["none"] else features,
    }
    run_job("ingest", params, detach=detach)
