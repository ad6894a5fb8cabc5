import json

import pytest


@pytest.fixture
def web(web, monkeypatch):
    monkeypatch.setenv("WORDSIGHT_ALLOWED_HOSTS", f"127.0.0.1:{web.server_port}")
    monkeypatch.setenv("WORDSIGHT_COCO_MIRROR", web.settings["coco_mirror"])
    return web


@pytest.fixture
def ingest(cli):
    return lambda *arguments, features="none": cli("ingest", *arguments, "--features", features, "--json")


@pytest.fixture
def held(client):
    return lambda: {image["name"]: image for image in client.images()}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write
