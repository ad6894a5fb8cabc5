import pytest

from wordsight.inference.operations import in_process
from wordsight.store import keys
from wordsight_web.app import create_api
from wordsight_web.backend import Backend


@pytest.fixture
def connect():
    """A Flask test client for a store, as a network caller with a key of these scopes."""

    def connect(store, *scopes):
        http = create_api(Backend(store, in_process(store))).test_client()
        if scopes:
            http.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {keys.create(store, 'test', scopes)[1]}"
        return http

    return connect


@pytest.fixture
def http(connect, store):
    return connect(store, "admin")
