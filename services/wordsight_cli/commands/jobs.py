from itertools import islice
from pathlib import Path

import click

from wordsight.errors import BadInput
from wordsight_cli.connection import connect
from wordsight_cli.options import OUTPUT, detach_option, json_option
from wordsight_cli.output import note, plain, print_records, print_table, wants_json
from wordsight_cli.waiting import follow, print_failures, print_job, status_of


@click.group()
def command() -> None:
    """List, follow, cancel and retry jobs."""


@command.command("list")
@click.option("--status", type=click.Choice(["queued", "running", "succeeded", "failed", "cancelled"]))
@click.option("--kind", metavar="KIND")
@click.option("--limit", type=click.IntRange(min=1), default=20, show_default=True)
@json_option
def list_jobs(status: str | None, kind: str | None, limit: int) -> None:
    """List jobs, newest first."""
    jobs = list(islice(connect().jobs(status=status, kind=kind), limit))
    shown = (
        jobs
        if wants_json()
        else [job | job["counts"] | {"created": job["created_at"][:19], "status": status_of(job)} for job in jobs]
    )
    columns = ("id", "kind", "status", "total", "done", "skipped", "failed", "created")
    print_records(shown, columns, "No jobs. Start one with `wordsight ingest FOLDER`.")


@command.command()
@click.argument("job_id")
@click.option("--failed", is_flag=True, help="List every failed item instead.")
@json_option
def show(job_id: str, failed: bool) -> None:
    """Show a job, with its failures grouped by cause."""
    if failed:
        print_records(list(connect().items(job_id, "failed")), ("name", "cause", "detail"), "Nothing failed.")
        return
    job = connect().job(job_id)
    print_job(job | {"status": job["status"] if wants_json() else status_of(job)})
    if not wants_json():
        if job.get("waiting_for"):
            click.echo(plain(job["waiting_for"].partition(". ")[2]))
        details = [
            (f"{part}.{name}", value) for part in ("params", "result") for name, value in (job[part] or {}).items()
        ]
        times = [(name, job[name]) for name in ("created_at", "started_at", "finished_at", "error")]
        print_table(["field", "value"], [row for row in times + details if row[1] not in (None, [], {})])
        print_failures(job)


@command.command()
@click.argument("job_id")
@click.option("--output", type=OUTPUT, help="Save the file that the job made.")
@json_option
def wait(job_id: str, output: Path | None) -> None:
    """Follow a job to its end. In embedded mode, this also resumes it."""
    job = follow(connect().job(job_id))
    if output:
        if not (file_id := (job["result"] or {}).get("file")):
            raise BadInput(f"This {job['kind']} job made no file.")
        connect().download(file_id, output)
        note(f"Wrote {output}")


@command.command()
@click.argument("job_id")
@json_option
def cancel(job_id: str) -> None:
    """Stop a job. What it has stored stays."""
    print_job(connect().cancel(job_id))


@command.command()
@click.argument("job_id")
@detach_option
@json_option
def retry(job_id: str, detach: bool) -> None:
    """Run again only what failed or never ran."""
    follow(connect().retry(job_id), detach=detach)
