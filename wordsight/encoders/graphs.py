"""Each pretrained network as a PyTorch module from arrays to arrays, which either engine can run.

A module's first output is its vector. Token tables stay outside the module: they are most of a multilingual
model's size, and a memory-mapped table costs only the rows that are used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from wordsight.encoders.arrays import Array
from wordsight.encoders.pixels import Framing
from wordsight.errors import BadInput

SAFELY: dict[str, Any] = {"use_safetensors": True, "dtype": torch.float32}
_SAMPLE_TEXTS = ["A man is playing a guitar on the street.", "Un perro corre."]


@dataclass
class Graph:
    module: nn.Module
    sample: tuple[Array, ...]
    """Real inputs, to trace the module with and to check a precision against."""
    facts: dict[str, Any]
    tokenizer: Any = None
    table: Array | None = None


class _Composed(nn.Module):
    """A function of some modules, as a module."""

    def __init__(self, function: Callable[..., tuple[Tensor, ...]], *parts: nn.Module) -> None:
        super().__init__()
        self.function = function
        self.parts = nn.ModuleList(parts)
        self.eval().requires_grad_(False)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.function(*inputs)


class _Normalise(nn.Module):
    """uint8 [n, height, width, 3] to float [n, 3, height, width]."""

    def __init__(self, mean: list[float], std: list[float]) -> None:
        super().__init__()
        self.mean = nn.Buffer(255 * torch.tensor(mean).view(1, -1, 1, 1))
        self.scale = nn.Buffer(1 / (255 * torch.tensor(std).view(1, -1, 1, 1)))

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).float() - self.mean) * self.scale


def _image_graph(module: nn.Module, framing: Framing, **facts: Any) -> Graph:
    from skimage import data

    sample = np.stack([framing.pixels(Image.fromarray(photo)) for photo in (data.astronaut(), data.coffee())])
    return Graph(module, (sample,), {"framing": framing._asdict(), **facts})


def _token_table(embedding: nn.Module) -> Array:
    with torch.no_grad():  # Through the module, since some scale their rows.
        rows = torch.arange(len(next(embedding.parameters()))).split(8192)
        return np.concatenate([embedding(ids).half().numpy() for ids in rows])


def _text_facts(tokenizer: Any, window: int) -> dict[str, Any]:
    """Where the special tokens go, read from what the tokenizer does with a word."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    ids, special = encoded["input_ids"], encoded["special_tokens_mask"]
    return {"before": ids[: special.index(0)], "after": ids[len(ids) - special[::-1].index(0) :], "window": window}


def timm_image(folder: Path) -> Graph:
    """Pixels to the last hidden layer, and the classifier's logits."""
    import timm

    model = timm.create_model(f"local-dir:{folder}", pretrained=True)
    config = timm.data.resolve_model_data_config(model)
    normalise = _Normalise(config["mean"], config["std"])

    def forward(pixels: Tensor) -> tuple[Tensor, ...]:
        features = model.forward_features(normalise(pixels))
        return model.forward_head(features, pre_logits=True), model.forward_head(features)

    _, height, width = config["input_size"]
    resample = Image.Resampling[config["interpolation"].upper()]
    framing = Framing(width, height, resample, config["crop_mode"], config["crop_pct"], tuple(config["mean"]))
    return _image_graph(_Composed(forward, model, normalise), framing, labels=_class_names(model))


def _class_names(model: Any) -> list[str]:
    from timm.data import ImageNetInfo, infer_imagenet_subset

    if names := model.pretrained_cfg.get("label_names"):
        described = model.pretrained_cfg.get("label_descriptions") or {}
        return [described.get(name, name).partition(",")[0] for name in names]
    if subset := infer_imagenet_subset(model):
        return [description.partition(",")[0] for description in ImageNetInfo(subset).label_descriptions()]
    return []


def siglip_image(folder: Path) -> Graph:
    """Pixels to the image's vector."""
    from transformers import AutoImageProcessor, SiglipVisionModel

    _require_type(folder, "siglip")
    model = SiglipVisionModel.from_pretrained(folder, **SAFELY)
    processor = AutoImageProcessor.from_pretrained(folder)
    normalise = _Normalise(processor.image_mean, processor.image_std)
    module = _Composed(lambda pixels: (model(pixel_values=normalise(pixels)).pooler_output,), model, normalise)
    framing = Framing(processor.size["width"], processor.size["height"], int(processor.resample))
    return _image_graph(module, framing, dim=model.config.hidden_size)


def siglip_text(folder: Path) -> Graph:
    """Token rows, their positions and a bias on attention to each, to the text's vector."""
    from transformers import AutoTokenizer, SiglipModel

    _require_type(folder, "siglip")
    whole = SiglipModel.from_pretrained(folder, **SAFELY)
    model, tokenizer = whole.text_model, AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    parts = model.embeddings.position_embedding, model.encoder, model.final_layer_norm, model.head
    position, encoder, norm, head = parts

    def forward(rows: Tensor, positions: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
        hidden = encoder(inputs_embeds=rows + position(positions), attention_mask=bias[:, None, None, :])
        return (head(norm(hidden.last_hidden_state[:, -1])),)

    window, table = position.num_embeddings, _token_table(model.embeddings.token_embedding)
    ids = np.array(tokenizer(_SAMPLE_TEXTS, padding="max_length", max_length=window)["input_ids"])
    sample = table[ids].astype(np.float32), np.tile(np.arange(window), (len(ids), 1)), np.zeros(ids.shape, np.float32)
    facts = _text_facts(tokenizer, window) | {
        "pad": tokenizer.pad_token_id,
        "dim": head.out_features,
        "logit_scale": whole.logit_scale.exp().item(),
        "logit_bias": whole.logit_bias.item(),
    }
    return Graph(_Composed(forward, *parts), sample, facts, tokenizer.backend_tokenizer, table)


def sentence(folder: Path) -> Graph:
    """Token rows and their mask to the sentence's vector, and the tokens' vectors in context."""
    from sentence_transformers import SentenceTransformer

    whole = SentenceTransformer(str(folder), device="cpu", local_files_only=True, model_kwargs=dict(SAFELY))
    first, *later = whole
    if not hasattr(first, "auto_model"):
        raise BadInput(f"it starts with a {type(first).__name__} module, not a transformer")
    model, tokenizer = first.auto_model, whole.tokenizer
    prompt = whole.prompts.get(whole.default_prompt_name) or ""
    facts = _text_facts(tokenizer, whole.max_seq_length) | {"prompt": prompt}
    prompt_length = len(tokenizer(prompt)["input_ids"]) - len(facts["after"]) if prompt else 0

    def forward(rows: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        tokens = model(inputs_embeds=rows, attention_mask=mask)[0]
        features = {"token_embeddings": tokens, "attention_mask": mask, "prompt_length": prompt_length}
        for module in later:
            features = module(features)
        return features["sentence_embedding"][:, : whole.truncate_dim], tokens

    table = _token_table(model.get_input_embeddings())
    encoded = tokenizer(_SAMPLE_TEXTS, padding=True, padding_side="right", return_tensors="np")
    sample = table[encoded["input_ids"]].astype(np.float32), encoded["attention_mask"]
    facts["dim"] = whole.get_embedding_dimension()
    return Graph(_Composed(forward, model, *later), sample, facts, tokenizer.backend_tokenizer, table)


def _require_type(folder: Path, model_type: str) -> None:
    from transformers import PreTrainedConfig

    found = PreTrainedConfig.get_config_dict(folder)[0].get("model_type")
    if found != model_type:
        raise BadInput(f"its model_type is {found!r}, not {model_type!r}")


def build(kind: str, folder: Path) -> Graph:
    """Whatever stops a library from loading the user's choice of model is reported as bad input."""
    try:
        return {make.__name__: make for make in (timm_image, siglip_image, siglip_text, sentence)}[kind](folder)
    except MemoryError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] if isinstance(error, BadInput) else repr(error)[:300]
        raise BadInput(f"{folder} does not load as a {kind.replace('_', ' ')} model: {reason}") from error
