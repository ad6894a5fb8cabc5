import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter
from skimage import data

from wordsight.encoders import specs
from wordsight.encoders.cpu import CpuEngine
from wordsight.encoders.extract import extract, load_networks
from wordsight.encoders.int8.fallback import FloatFallback, detail
from wordsight.encoders.int8.plans import runs_here
from wordsight.encoders.pixels import Framing
from wordsight.encoders.runtime import converted
from wordsight.images import catalogue
from wordsight.settings import Settings
from wordsight.store import versions

FAST = {"resnet50": "9b78330a8056", "objects": "4c9b0ef52a84", "siglip2": "58eab5ae2fac", "places": "0a8b29cb6e51"}


@pytest.fixture(scope="module")
def pictures():
    """None is among those that calibrate."""
    photo = Image.fromarray(data.stereo_motorcycle()[0])
    return [
        photo,
        photo.filter(ImageFilter.GaussianBlur(12)),
        ImageEnhance.Brightness(photo).enhance(0.08),
        photo.resize((1, 2)).resize((300, 300)),
        *(Image.fromarray(picture).convert("RGB") for picture in (data.camera(), data.page(), data.logo())),
    ]


def on_cpu(**settings):
    chosen = Settings(device="cpu", **settings)
    if not runs_here("timm_image", specs.configured("resnet50", chosen).revision, "int8"):
        pytest.skip("this processor stays in floats")
    return chosen


@pytest.mark.parametrize("feature", ["resnet50", "siglip2"])
def test_every_kind_of_picture_keeps_its_vector_in_any_company(feature, pictures, cosines):
    settings = on_cpu()
    spec = specs.configured(feature, settings)
    (model,) = load_networks([spec], settings)
    assert model.engine.precision == "int8"
    pixels = np.stack([Framing(**model.facts["framing"]).pixels(picture) for picture in pictures])
    exact = CpuEngine(converted(spec.extractor.network, spec.model, spec.revision, settings), half=False)
    found = model.engine(pixels)[0]
    assert cosines(found, exact(pixels)[0]).min() > 0.993
    assert np.array_equal(model.engine(pixels[1::-1])[0], found[1::-1])


def test_only_a_picture_with_little_detail_loads_the_float_network(pictures):
    class Constant:
        streams, precision = 1, "int8"

        def __init__(self, value):
            made.append(value)
            self.value = value

        def __call__(self, pixels):
            return [np.full((len(pixels), 1), self.value)]

    made = []
    sharp, blurred, dark, flat = (np.asarray(picture.resize((224, 224))) for picture in pictures[:4])
    engine = FloatFallback(Constant(8), lambda: Constant(32), least_detail=detail(sharp) / 2)
    assert (engine(sharp[None])[0].tolist(), made) == ([[8]], [8])
    assert engine(np.stack([blurred, sharp, dark, flat]))[0].ravel().tolist() == [32, 8, 32, 32]
    assert made == [8, 32]


def test_the_fast_precision_is_a_version_of_its_own_only_where_it_has_a_plan(settings):
    fast = settings.model_copy(update={"precision": "fast"})
    assert {name: specs.configured(name, fast).version for name in FAST} == FAST
    for name in specs.feature_names(settings):
        default = specs.configured(name, settings)
        assert (specs.configured(name, fast) == default) == (name not in FAST)
        assert specs.configured(name, settings.model_copy(update={"precision": "float"})) == default


def test_a_worker_makes_a_fast_version_whatever_its_own_setting(pictures, saved, cosines):
    fast, floats = on_cpu(precision="fast"), on_cpu(precision="float")
    spec, files = specs.configured("resnet50", fast), [saved(pictures[0])]
    ((made,),) = extract([spec], files, fast)
    ((again, exact),) = extract([specs.stored(spec.model_dump()), specs.configured("resnet50", floats)], files, floats)
    assert np.array_equal(again, made)
    assert 0.98 < cosines(made, exact) < 0.9999


def test_a_nearly_blank_picture_keeps_its_siglip2_vector_in_floats_too(pictures, cosines):
    settings = on_cpu(precision="float")
    spec = specs.configured("siglip2", settings)
    (model,) = load_networks([spec], settings)
    product = Image.new("RGB", (224, 224), "white")
    product.paste(pictures[0].resize((30, 20)), (97, 102))
    pixels = np.asarray(product)[None]
    exact = CpuEngine(converted(spec.extractor.network, spec.model, spec.revision, settings), half=False)
    assert cosines(model.engine(pixels)[0], exact(pixels)[0]).min() > 0.9999


def test_the_list_of_versions_marks_a_fast_one(store):
    for precision in ("auto", "fast"):
        spec = specs.configured("resnet50", store.settings.model_copy(update={"precision": precision}))
        versions.register(store, "image", spec.name, spec.version, spec.model_dump(mode="json"))
    marked = {row["version"] for row in catalogue.describe_versions(store) if row["model"].endswith(", fast")}
    assert marked == {FAST["resnet50"]}


def test_a_job_says_which_of_two_versions_is_fast(cli, pictures, saved, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDSIGHT_DEVICE", on_cpu().device)
    (photo := tmp_path / "photo.png").write_bytes(saved(pictures[0]))
    cli("ingest", photo, "--features", "resnet50")
    monkeypatch.setenv("WORDSIGHT_PRECISION", "fast")
    assert "only the new one is fast" in cli("backfill", "--features", "resnet50").err
    cli("backfill", "--features", "resnet50", "--switch")
    monkeypatch.delenv("WORDSIGHT_PRECISION")
    assert "only the served one is fast" in cli("backfill", "--features", "resnet50").err
