from pathlib import Path

import click

from wordsight_cli.connection import connect
from wordsight_cli.options import FILE, OUTPUT, detach_option, json_option
from wordsight_cli.pairs import langs_option, stage_scored
from wordsight_cli.waiting import Job, print_report, run_job


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help="Repeat it to compare models. `cosine` and `cosine:accurate` are the encoders alone.  [default: default]",
)
@langs_option
@click.option("--plot", type=OUTPUT, help="Save a plot of scores against gold scores: .png, .svg or .pdf.")
@detach_option
@json_option
def command(
    files: tuple[Path, ...], models: tuple[str, ...], langs: list[str] | None, plot: Path | None, detach: bool
) -> None:
    """Correlate models' scores with the gold scores in files of pairs."""

    def show(job: Job) -> None:
        if plot:
            connect().download(job["result"]["file"], plot)
        print_report(job)

    params = {
        "task": "similarity",
        "files": [stage_scored(file) for file in files],
        "models": models or None,
        "langs": langs,
        "plot": plot and plot.suffix[1:].lower(),
    }
    run_job("evaluate", params, detach=detach, show=show)
