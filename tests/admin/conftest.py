import pytest

from tests.support.pages import Visitor
from wordsight.store import keys


@pytest.fixture
def stranger(store):
    return Visitor(store)


@pytest.fixture
def admin(store):
    visitor = Visitor(store)
    assert visitor.sign_in(keys.create(store, "operator", ["admin"])[1]).path == "/admin"
    return visitor
