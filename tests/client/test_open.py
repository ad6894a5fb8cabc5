import logging

import pytest

import wordsight
from tests.support.harness import eventually
from tests.support.pictures import write_folder


def test_open_works_on_the_home_given_with_no_server(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDSIGHT_URL", "http://127.0.0.1:1")
    write_folder(photos := tmp_path / "photos", range(3))
    handlers, level = logging.root.handlers[:], logging.root.level
    with wordsight.open(str(tmp_path / "mine")) as client:
        assert isinstance(client, wordsight.Client)
        assert client.run("ingest", {"source": photos, "features": []})["counts"]["done"] == 3
        with pytest.raises(wordsight.errors.NotFound):
            client.job("abc")
    assert (logging.root.handlers, logging.root.level) == (handlers, level)
    with wordsight.open(tmp_path / "mine") as same, wordsight.open() as other:
        assert (len(list(same.images())), len(list(other.images()))) == (3, 0)


def test_submitted_jobs_run_without_being_waited_for(tmp_path):
    write_folder(photos := tmp_path / "photos", range(2))
    with wordsight.open() as client:
        jobs = [client.submit("ingest", {"source": photos, "collection": name, "features": []}) for name in "ab"]
        eventually(lambda: all(client.job(job["id"])["status"] == "succeeded" for job in jobs))
