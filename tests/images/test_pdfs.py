"""`ingest` stores no PDFs, and says so."""

import shutil

import pytest

from tests.support.pictures import jpeg
from wordsight.errors import BadInput


@pytest.mark.parametrize("way", ["folder", "archive", "upload"])
def test_pdfs_are_counted_or_refused(client, cli, tmp_path, monkeypatch, way):
    (source := tmp_path / "scans").mkdir()
    for name in ("a.pdf", "b.PDF", "._a.pdf"):
        (source / name).write_bytes(b"%PDF-1.4\n\xe2\xe3")
    if way == "upload":
        monkeypatch.setattr(type(client), "reads_paths", False)
    assert "a.pdf is a PDF" in cli("ingest", source / "a.pdf", "--features", "none").err
    with pytest.raises(BadInput, match=r"no image files found.*Passed over 2 PDFs"):
        client.ingest(source, features=[])

    (source / "c.jpg").write_bytes(jpeg(1))
    if way == "archive":
        source = shutil.make_archive(tmp_path / "scans", "zip", source)
    for dry_run in (True, False, False):
        (note,) = client.ingest(source, features=[], dry_run=dry_run)["result"]["notes"]
        assert note.startswith("Passed over 2 PDFs") and "wordsight read" in note
    assert [image["name"] for image in client.images()] == ["c.jpg"]
