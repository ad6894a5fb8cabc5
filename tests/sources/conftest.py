import pytest

from wordsight.settings import Settings


@pytest.fixture
def configure(web, tmp_path):
    return lambda **changes: Settings(home=tmp_path, **web.settings | changes)
