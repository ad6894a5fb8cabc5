import gzip
import io
import tarfile
import zipfile

import pytest

from wordsight.errors import BadInput, TooLarge
from wordsight.formats.archives import archive_images, is_archive, unpack

FILES = {"a/año.jpg": b"one" * 300, "b.PNG": b"two" * 300}
STRAYS = {"notes.txt": b"x", "a/.DS_Store": b"x", "__MACOSX/a/._año.jpg": b"x"}
each = pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz"])


def pack(kind, files):
    """A member whose content is a string is a link to that path."""
    file = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                info = zipfile.ZipInfo(name)
                info.external_attr = (0o120777 if isinstance(content, str) else 0o100644) << 16
                archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    else:
        with tarfile.open(fileobj=file, mode=f"w:{kind[4:]}") as archive:
            for name, content in files.items():
                info = tarfile.TarInfo(name)
                if isinstance(content, str):
                    info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


@each
def test_images_are_streamed_and_strays_passed_over(write, limits, kind):
    path = write(pack(kind, STRAYS | FILES))
    assert is_archive(path)
    assert dict(archive_images(path, limits())) == FILES


def test_a_compressed_list_is_not_an_archive(write):
    assert not is_archive(write(gzip.compress(b"http://a.example/1.jpg\n" * 99)))


@each
def test_unpack(write, limits, tmp_path, kind):
    unpack(write(pack(kind, STRAYS | FILES)), out := tmp_path / "out", limits())
    found = {path.relative_to(out).as_posix(): path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert found == FILES | {"notes.txt": b"x"}


@pytest.mark.parametrize("kind", ["zip", "tar"])
@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "..\\escaped", "{tmp}/escaped", "link"])
def test_unpack_never_writes_outside(write, limits, tmp_path, kind, name):
    files = {"link": "..", "link/escaped": b"x"} if name == "link" else {name.format(tmp=tmp_path): b"x"}
    with pytest.raises(BadInput, match=r"leads outside|a link"):
        unpack(write(pack(kind, files)), tmp_path / "out", limits())
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_a_link_or_an_oversized_member_fails_alone(write, limits, kind):
    path = write(pack(kind, {"link.jpg": "elsewhere", "big.jpg": bytes(2 << 20)} | FILES))
    (_, link), (_, big), *others = archive_images(path, limits(max_image_mb=1))
    assert "a link" in str(link) and isinstance(big, TooLarge)
    assert dict(others) == FILES


def test_a_damaged_zip_member_fails_alone(write, limits):
    data = bytearray(pack("zip", FILES))
    data[44] ^= 0xFF
    (_, first), (_, second) = archive_images(write(bytes(data)), limits())
    assert "damaged in the archive" in str(first) and second == FILES["b.PNG"]


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
@pytest.mark.parametrize("name", ["zeros.jpg", "zeros.txt"])
def test_expansion_is_limited(write, limits, kind, name):
    with pytest.raises(TooLarge, match="more than 200 times"):
        list(archive_images(write(pack(kind, {name: bytes(16 << 20)})), limits()))


def test_tar_headers_count_towards_expansion(write, limits):
    with pytest.raises(TooLarge):
        list(archive_images(write(pack("tar.gz", {"n" * (10 << 20): b""})), limits()))


@pytest.mark.parametrize(
    "data",
    [
        pack("zip", FILES)[:-30],
        pack("tar.gz", FILES)[:-10],
        *(pack("tar", {"a.jpg": b"1", "b.jpg": b"2" * 600})[:end] for end in (1024, 1100, 1700)),
        pack("tar", {"a.jpg": b"1", "b.jpg": b"2"}).replace(b"b.jpg", b"c.jpg"),
    ],
    ids=["zip", "gzip", "between members", "in a header", "in a member", "bad checksum"],
)
def test_an_archive_that_is_cut_short_is_never_taken_for_whole(write, limits, data):
    with pytest.raises(BadInput, match="damaged or cut short"):
        list(archive_images(write(data), limits()))
