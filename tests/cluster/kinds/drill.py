"""A kind of job whose items do nothing but what a test needs: take long, or take their process down."""

import os
import signal
import time
from pathlib import Path

from wordsight.jobs.kind import Item, Kind, Step, done
from wordsight.schemas.base import Schema


class Params(Schema):
    diary: str
    """A file that gains a line whenever an item, or the finish, begins or is interrupted."""
    items: int = 0
    deadly: int | None = None
    broken: int | None = None
    hold: str | None = None
    """The items, or the finish if there are none, last for as long as this file exists."""
    deaf: bool = False
    """Never ask whether the work is still wanted."""


def note(params, line):
    with Path(params.diary).open("a") as diary:
        print(line, file=diary)


def hold(run, params):
    try:
        while params.hold and Path(params.hold).exists():
            if not params.deaf:
                run.check()
            time.sleep(0.02)
    except BaseException:
        note(params, "interrupted")
        raise


def work(run, params, items):
    for item in items:
        note(params, item.name)
        if item.data == params.deadly:
            os.kill(os.getpid(), signal.SIGKILL)
        if item.data == params.broken:
            raise KeyError("a secret")
        hold(run, params)
    return [done() for _ in items]


def finish(run, params):
    if not params.items:
        note(params, run.scratch if params.deaf else "training")
        hold(run, params)
    return {}


KIND = Kind(
    Params,
    plan=lambda _, params: (Item(str(number), number) for number in range(params.items)),
    steps=[Step("extract", work)],
    chunk_size=4,
    finish=finish,
    finish_queue="train",
)
