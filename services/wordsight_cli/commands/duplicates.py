from typing import Any

import click

from wordsight_cli.connection import connect
from wordsight_cli.options import collection_option, detach_option, json_option, match_option, where_option
from wordsight_cli.output import note, print_json, print_table, wants_json
from wordsight_cli.waiting import Job, run_job


@click.command()
@collection_option
@where_option
@match_option
@click.option("--tolerance", type=float, help="Raise it to take worse copies, and closer lookalikes.  [default: 1]")
@click.option("--neighbours", type=int, help="Nearest images to compare each with.  [default: 16]")
@click.option("--feature", metavar="NAME", help="The vectors that find them.  [default: the most extracted]")
@detach_option
@json_option
def command(detach: bool, **params: Any) -> None:
    """Group images that are resized, recompressed or lightly cropped copies of one another.

    The largest of each group comes first. Nothing is removed.
    """
    run_job("duplicates", params, detach=detach, show=_print_groups)


def _print_groups(job: Job) -> None:
    groups = connect().duplicate_groups(job)
    if wants_json():
        for group in groups:
            print_json(group)
    elif groups:
        rows = [{"group": number} | row for number, group in enumerate(groups, 1) for row in group["rows"]]
        fields = ["group", "name", "width", "height", *["external_id"] * any(row["external_id"] for row in rows)]
        fields += ["collection"] * (len({row["collection"] for row in rows}) > 1)
        print_table([name.replace("_", " ") for name in fields], ([row[name] for name in fields] for row in rows))
    for line in job["result"]["notes"]:
        note(line)
    note(
        "Images compared: {images:,}. Groups: {groups:,}. Rows beyond each group's first: {copies:,}.".format(
            **job["result"]
        )
    )
