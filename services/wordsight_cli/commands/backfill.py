from typing import Any

import click

from wordsight_cli.options import (
    collection_option,
    comma_list,
    detach_option,
    id_option,
    json_option,
    match_option,
    since_option,
    where_option,
)
from wordsight_cli.output import print_table, wants_json
from wordsight_cli.waiting import Job, print_job, run_job


def _print_counts(job: Job) -> None:
    total = job["result"]["images"]
    rows = [(feature, total, total - missing, missing) for feature, missing in job["result"]["missing"].items()]
    print_table(["feature", "images", "present", "to extract"], rows)


@click.command()
@click.option("--features", metavar="A,B", required=True, callback=comma_list, help="Features to extract.")
@collection_option
@where_option
@id_option
@match_option
@since_option
@click.option("--until", metavar="TIME", help="The rows as they were at this time.")
@click.option("--limit", type=click.IntRange(min=1), help="Extract for at most this many images.")
@click.option("--dry-run", is_flag=True, help="Only count what is missing.")
@click.option("--switch", is_flag=True, help="Serve the new versions when done.")
@detach_option
@json_option
def command(detach: bool, **params: Any) -> None:
    """Extract features for stored images that lack them."""
    run_job(
        "backfill", params, detach=detach, show=_print_counts if params["dry_run"] and not wants_json() else print_job
    )
