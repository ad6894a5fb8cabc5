import sys
from importlib import import_module

import pytest

from wordsight.jobs.discovery import kind_modules


@pytest.fixture
def numbers(monkeypatch):
    """The module of the job kind `numbers`, with no fault switched on."""
    monkeypatch.setitem(kind_modules(), "numbers", "tests.jobs.kinds.numbers")
    yield import_module("tests.jobs.kinds.numbers")
    del sys.modules["tests.jobs.kinds.numbers"]
