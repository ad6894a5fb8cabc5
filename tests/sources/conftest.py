import pytest

from tests.support.web import Web
from wordsight.settings import Settings


@pytest.fixture
def web():
    with Web() as server:
        yield server


@pytest.fixture
def configure(web, tmp_path):
    return lambda **changes: Settings(home=tmp_path, **web.settings | changes)
