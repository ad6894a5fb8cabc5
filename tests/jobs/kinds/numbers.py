"""A job that doubles numbers and adds them up, with faults that a test can switch on."""

from collections import Counter

from wordsight.jobs.kind import Item, Kind, Step, done, failed, forward
from wordsight.schemas.base import Schema

faults = {}
"""What to do on meeting a number: an exception to raise, a function of the run to call, or "fail"."""
seen = Counter()
unreadable = set()
"""Numbers that fail while they are planned."""
read = Counter()


class Params(Schema):
    count: int


def plan(run, params):
    for number in range(params.count):
        if not run.is_planned(name := f"n{number}"):
            read[number] += 1
            yield Item(name, number, key=name, outcome=failed("unreadable") if number in unreadable else None)


def double(run, params, items):
    return [forward(item.data * 2) for item in items]


def check(run, params, items):
    outcomes = []
    for item in items:
        seen[item.data // 2] += 1
        fault = faults.get(item.data // 2)
        if isinstance(fault, BaseException):
            raise fault
        if callable(fault):
            fault(run)
        outcomes.append(failed("unlucky", f"{item.name} is unlucky", "host") if fault == "fail" else done(item.data))
    return outcomes


def add_up(run, params):
    return {"values": [data for _, status, data in run.results() if status == "done"]}


KIND = Kind(Params, plan, [Step("fetch", double), Step("extract", check)], chunk_size=4, finish=add_up)
