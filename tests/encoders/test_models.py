"""Where models come from, what their versions depend on, and what is said when one cannot be had."""

import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from wordsight.encoders.cache import cached_folder
from wordsight.encoders.extract import extract
from wordsight.encoders.specs import configured, feature_names, stored
from wordsight.encoders.weights import model_folder, revision
from wordsight.errors import BadInput, Unavailable
from wordsight.settings import Settings


def folder_with(path, **files):
    path.mkdir(parents=True)
    for name, text in files.items():
        (path / name.replace("_dot_", ".")).write_text(text)
    return path


def test_a_spec_survives_json_and_its_version_follows_what_decides_the_values(settings, tmp_path):
    specs = [configured(name, settings) for name in feature_names(settings)]
    assert [stored(spec.model_dump(mode="json")).version for spec in specs] == [spec.version for spec in specs]
    versions = {spec.version for spec in specs}
    for labels in ("beach\n", "beach\nforest\n"):
        (tmp_path / "places.txt").write_text(labels)
        versions.add(configured("places", Settings(places_file=tmp_path / "places.txt")).version)
    other_weights = Settings(extractors={"resnet50": settings.extractors["small"]})
    versions |= {configured(name, other_weights).version for name in ("resnet50", "objects")}
    assert len(versions) == len(specs) + 4


def test_unknown_features_and_missing_label_files_are_named(settings, tmp_path):
    with pytest.raises(BadInput, match=r"'resnet5'.*resnet50"):
        configured("resnet5", settings)
    with pytest.raises(BadInput, match="WORDSIGHT_PLACES_FILE"):
        configured("places", Settings(places_file=tmp_path / "none.txt"))


def test_a_folder_is_known_by_its_contents(tmp_path):
    settings = Settings(models_dir=tmp_path, model_cache=tmp_path / "cache")
    first, copy, other = (
        folder_with(tmp_path / "timm" / name, model_dot_safetensors=weights)
        for name, weights in (("resnet50.a1_in1k", "1"), ("copy", "1"), ("other", "2"))
    )
    assert model_folder("timm/resnet50.a1_in1k", settings) == first
    assert revision(str(first), settings) == revision(str(copy), settings) != revision(str(other), settings)
    with pytest.raises(BadInput, match="has changed"):
        model_folder(str(other), settings, revision(str(first), settings))


def test_a_model_in_a_folder_gives_the_same_vectors_and_says_once_that_it_converts(
    settings, tmp_path, photos, saved, cosines, capfd
):
    files = [saved(photos["coffee"])]
    by_name = extract([configured("small", settings)], files, settings)
    shutil.copytree(model_folder(settings.extractors["small"], settings), tmp_path / "mine")
    own = Settings(extractors={"mine": str(tmp_path / "mine")}, model_cache=tmp_path / "cache", device="cpu")
    capfd.readouterr()
    for _ in range(2):
        assert cosines(extract([configured("mine", own)], files, own), by_name) > 0.999
    out, err = capfd.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert "preparing" in err


def test_pickled_weights_and_other_things_are_refused(tmp_path):
    settings = Settings(model_cache=tmp_path / "cache")
    pickled = folder_with(tmp_path / "pickled", config_dot_json="{}", pytorch_model_dot_bin="")
    with pytest.raises(BadInput, match="safetensors"):
        model_folder(str(pickled), settings)
    with pytest.raises(BadInput, match="neither a folder"):
        revision(str(tmp_path / "absent"), settings)
    broken = folder_with(tmp_path / "broken", config_dot_json="{}", model_dot_safetensors="")
    settings = Settings(extractors={"broken": str(broken)}, model_cache=tmp_path / "cache")
    with pytest.raises(BadInput, match="does not load as a timm image model"):
        extract([configured("broken", settings)], [b""], settings)


@pytest.mark.parametrize("model", ["timm/resnet50.a1_in1k", "someone/unpinned"])
@pytest.mark.parametrize(("status", "error"), [(404, "BadInput"), (400, "Unavailable")])
def test_a_hub_that_fails_gives_one_line_with_a_way_out(model, status, error, tmp_path):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

        do_HEAD = do_GET

    script = (
        "from wordsight.encoders.weights import model_folder; from wordsight.settings import Settings;"
        f"model_folder({model!r}, Settings())"
    )
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        variables = {"HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        ran = subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, text=True)
        hub.shutdown()
    last = ran.stderr.splitlines()[-1]
    assert last.startswith(f"wordsight_client.errors.{error}")
    assert f"WORDSIGHT_MODELS_DIR/{model}" in last


def test_a_cached_folder_is_filled_once_and_never_seen_half_made(tmp_path):
    fills = []

    def fill(draft):
        fills.append((draft / "part").write_text("x"))
        if len(fills) == 1:
            raise RuntimeError

    with pytest.raises(RuntimeError):
        cached_folder(tmp_path / "made", fill)
    assert not (tmp_path / "made").exists()
    with ThreadPoolExecutor(4) as threads:
        seen = list(threads.map(lambda _: (cached_folder(tmp_path / "made", fill) / "part").read_text(), range(4)))
    assert (len(fills), seen) == (2, ["x"] * 4)
    with pytest.raises(Unavailable, match="WORDSIGHT_MODEL_CACHE"):
        cached_folder(tmp_path / "made" / "part" / "below", fill)
