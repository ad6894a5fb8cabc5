import click

from wordsight_cli.options import detach_option, json_option
from wordsight_cli.output import note, wants_json
from wordsight_cli.waiting import Job, print_job, run_job


def _summarise(job: Job) -> None:
    result = job["result"]
    click.echo(
        f"Freed {result['shard_bytes_freed'] / 1e6:,.1f} MB of shards. "
        f"Removed {result['files_dropped']:,} old files and {result['orphans_dropped']:,} orphaned objects."
    )
    for version in result["versions_dropped"]:
        click.echo(f"Removed the values of {version}.")
    for line in result["notes"]:
        note(line)


@click.command()
@click.option(
    "--drop-versions/--keep-versions", help="Remove feature versions that have been switched away from. Default: keep."
)
@click.option("--discard-newer", is_flag=True, help="After a restore, delete objects written since the backup.")
@detach_option
@json_option
def command(detach: bool, **params: bool) -> None:
    """Merge small shards and reclaim space. Safe while other jobs run."""
    run_job("compact", params, detach=detach, show=print_job if wants_json() else _summarise)
