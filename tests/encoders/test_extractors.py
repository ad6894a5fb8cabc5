"""Extractors of each kind: from transformers, from one file of one's own, and none at all."""

import io

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from wordsight.encoders import specs
from wordsight.encoders.extract import extract
from wordsight.encoders.extractor import extractor_modules
from wordsight.encoders.extractors.imported import imported_spec
from wordsight.encoders.graphs.build import build
from wordsight.encoders.specs import configured
from wordsight.encoders.weights import model_folder
from wordsight.errors import BadInput
from wordsight.settings import Settings
from wordsight.store import features, versions

RELEASED = {
    "resnet50": "fa93704698e8",
    "vgg16": "351cd872e147",
    "siglip2": "d5dca3726488",
    "objects": "3f33989cd861",
    "places": "a48f9474c9dc",
    "caption": "02c43d7fc524",
    "small": "263d5a4df65f",
}


def test_released_versions_keep_their_digests(settings):
    assert {name: configured(name, settings).version for name in RELEASED} == RELEASED


def test_a_vector_feature_takes_a_model_of_either_library():
    swapped = Settings(extractors={"dinov2": "timm/resnet18.a1_in1k", "resnet50": "facebook/dinov2-small"})
    assert [configured(name, swapped).method for name in ("dinov2", "resnet50")] == ["timm", "transformers"]


def test_dinov2_matches_transformers(settings, photos, saved, cosines):
    from transformers import AutoImageProcessor, AutoModel

    spec = configured("dinov2", settings)
    folder = model_folder(spec.model, settings)
    files = [saved(photos["chelsea"]), saved(photos["rocket"].resize((2400, 3600)), "JPEG", quality=90)]
    inputs = AutoImageProcessor.from_pretrained(folder)([Image.open(io.BytesIO(f)) for f in files], return_tensors="pt")
    expected = AutoModel.from_pretrained(folder).requires_grad_(False)(**inputs).pooler_output
    found = np.array([values[0] for values in extract([spec], files, settings)])
    assert found.shape == (2, 384)
    assert cosines(found, expected).min() > 0.99


def tiny_model(family, folder):
    """Saves a model with random weights. Gives its processor, and the function from its input to its vector."""
    import torch
    import transformers as t

    torch.manual_seed(0)
    layers = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    vision = layers | {"image_size": 32, "patch_size": 8, "initializer_range": 0.2}
    if family == "vit":
        model, processor = t.ViTForImageClassification(t.ViTConfig(**vision)), t.ViTImageProcessor(size=32)
        vector = lambda pixels: model.vit(pixels).last_hidden_state[:, 0]  # noqa: E731
    elif family == "resnet":
        model = t.ResNetForImageClassification(t.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1]))
        processor = t.ConvNextImageProcessor(size={"shortest_edge": 56})
        vector = lambda pixels: model.resnet(pixels).pooler_output.flatten(1)  # noqa: E731
    else:
        model = t.CLIPModel(t.CLIPConfig(text_config=layers, vision_config=vision, projection_dim=16))
        processor = t.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
        vector = lambda pixels: model.get_image_features(pixels).pooler_output  # noqa: E731
    model.eval().requires_grad_(False).save_pretrained(folder)
    processor.save_pretrained(folder)
    return processor, vector


@pytest.mark.parametrize("family", ["vit", "resnet", "clip"])
def test_other_families_match_transformers(family, tmp_path, photos, cosines):
    import torch

    from wordsight.encoders.pixels import Framing

    processor, vector = tiny_model(family, tmp_path)
    assert configured("mine", Settings(extractors={"mine": str(tmp_path)})).method == "transformers"
    graph, photo = build("transformers_image", tmp_path), photos["chelsea"]
    (found,) = graph.module(torch.tensor(Framing(**graph.facts["framing"]).pixels(photo)[None]))
    assert cosines(found, vector(processor(photo, return_tensors="pt")["pixel_values"])) > 0.99


def test_a_model_with_no_fixed_input_is_refused(tmp_path):
    processor, _ = tiny_model("clip", tmp_path)
    processor.do_center_crop = False
    processor.save_pretrained(tmp_path)
    with pytest.raises(BadInput, match="one input size"):
        build("transformers_image", tmp_path)


@pytest.fixture
def folder(tmp_path, photos):
    (tmp_path / "photos").mkdir()
    for name in ("chelsea", "coffee"):
        photos[name].save(tmp_path / "photos" / f"{name}.png")
    return tmp_path / "photos"


def test_one_file_adds_a_feature(cli, folder, tmp_path, monkeypatch):
    monkeypatch.setitem(extractor_modules(), "size", "tests.encoders.extractors.size")
    monkeypatch.setattr(specs, "_built_in", specs._built_in.__wrapped__)
    assert cli("ingest", folder, "--features", "size,small").code == 0
    assert cli("export", tmp_path / "out.parquet", "--features", "size,small").code == 0
    rows = pq.read_table(tmp_path / "out.parquet").sort_by("name").to_pylist()
    assert [row["size"] for row in rows] == [{"width": 45, "height": 30}, {"width": 60, "height": 40}]
    assert len(rows[0]["small"]) == 512


def test_imported_vectors_are_served_and_never_computed(cli, client, store, folder, tmp_path):
    cli("ingest", folder, "--features", "small")
    first, second = (image["id"] for image in cli("images", "list", "--json").lines)
    spec = imported_spec("mine", 2)
    version = versions.register(store, "image", "mine", spec.version, spec.model_dump(mode="json"))
    features.put(store, version, {first: np.array([3, 4], np.float32)})
    assert [hit["id"] for hit in client.search(image=first, feature="mine")] == [first]
    assert cli("export", tmp_path / "out.parquet", "--features", "mine").code == 0
    assert pq.read_table(tmp_path / "out.parquet")["mine"].drop_null().to_pylist() == [[3, 4]]
    with pytest.raises(BadInput, match="was imported"):
        client.search(image=second, feature="mine")
    refused = cli("backfill", "--features", "mine")
    assert refused.code != 0
    assert "was imported" in refused.out + refused.err
