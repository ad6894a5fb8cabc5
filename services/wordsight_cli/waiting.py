"""Starting a job from the command line, following it, and saying how it ended."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any

import click

from wordsight.errors import error_for
from wordsight_cli.connection import connect
from wordsight_cli.output import note, plain, print_json, print_table, wants_json

Job = dict[str, Any]
Show = Callable[[Job], None]

FAILURES_SHOWN = 10
WAIT_NOTE_S = 2
"""A job that waits for this long is said to, in a line that stays."""


def print_job(job: Job) -> None:
    """The job as JSON, or its counts and notes."""
    if wants_json():
        print_json(job)
        return
    counts = job["counts"]
    tally = f": {counts['done']:,} done, {counts['skipped']:,} skipped, {counts['failed']:,} failed" * bool(
        counts["total"]
    )
    click.echo(f"{job['kind']} {job['id']} {job['status']}{tally}")
    if job.get("kept"):
        click.echo(plain(job["kept"]))
    for line in (job["result"] or {}).get("notes", ()):
        note(line)


def status_of(job: Job) -> str:
    """The job's status, or in a few words what it waits for."""
    return f"waiting for {job['waiting_for'].partition('.')[0]}" if job.get("waiting_for") else str(job["status"])


def print_report(job: Job) -> None:
    """The job as JSON, or the tables and notes of its result."""
    if wants_json():
        print_json(job)
        return
    for table in job["result"].get("tables", ()):
        print_table(table["columns"], table["rows"], table["title"])
    for line in job["result"].get("notes", ()):
        note(line)


def run_job(kind: str, params: Mapping[str, Any], *, detach: bool = False, show: Show = print_job) -> Job:
    """Submit a job, or take up its unfinished twin, and `follow` it."""
    return follow(connect().submit(kind, params, resume=True), detach=detach, show=show)


def follow(job: Job, *, detach: bool = False, show: Show = print_job) -> Job:
    """Wait with a progress bar, then `show` the job if it succeeded. Returns only if every item did."""
    client = connect()
    if detach:
        if leave_running := getattr(client, "leave_running", None):
            leave_running(job["id"])
        print_job(job)
        note(f"Follow it with: wordsight jobs wait {job['id']}")
        raise click.exceptions.Exit(0)
    try:
        with _progress_bar() as update:
            job = client.wait(job, update)
    except KeyboardInterrupt:
        note(f"Stopped waiting. Go on with `wordsight jobs wait {job['id']}`, or end it with `wordsight jobs cancel`.")
        # Threads may be deep inside a model, where they cannot be stopped; the job is safe to kill.
        os._exit(130)
    (show if job["status"] == "succeeded" else print_job)(job)
    print_failures(job)
    if job["error"]:
        raise error_for(job["error_status"] or 500, job["error"])
    if job["status"] != "succeeded" or job["counts"]["failed"]:
        raise click.exceptions.Exit(1)
    return job


def print_failures(job: Job) -> None:
    if not job["counts"]["failed"]:
        return
    for group in job["failures"]:
        note(f"{group['count']:,} failed: {group['cause']}" + (f" ({group['host']})" if group["host"] else ""))
    for item in islice(connect().items(job["id"], "failed"), FAILURES_SHOWN):
        note(f"  {item['name']}: {item['detail'] or item['cause']}")
    if job["counts"]["failed"] > FAILURES_SHOWN:
        note(f"See them all with: wordsight jobs show {job['id']} --failed")
    again = "Run only those again" if job["status"] != "cancelled" and job["result"] else "Run those and the rest"
    note(f"{again} with: wordsight jobs retry {job['id']}")
    if not connect().reads_paths and job["kind"] == "ingest":
        note("A retry reads what was uploaded. After you change a file, run this command again instead.")


@contextmanager
def _progress_bar() -> Iterator[Show]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeRemainingColumn

    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    said: set[str] = set()
    moving_at = time.monotonic()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty(), refresh_per_second=4
    ) as bar:
        task = bar.add_task("", total=None)

        def update(job: Job) -> None:
            nonlocal moving_at
            counts, progress = job["counts"], job["progress"]
            completed = progress.get("completed", counts["done"] + counts["skipped"] + counts["failed"])
            status = status_of(job)
            label = progress.get("stage", job["kind"]) if status == "running" else status
            bar.update(
                task, description=plain(label), completed=completed, total=progress.get("of") or counts["total"] or None
            )
            if not (cause := job.get("waiting_for")):
                moving_at = time.monotonic()
            elif cause not in said and time.monotonic() > moving_at + WAIT_NOTE_S:
                said.add(cause)
                note(f"Waiting for {cause}")

        yield update
