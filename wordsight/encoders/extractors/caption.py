"""Captions from SmolVLM. Its vision tower, most of the work, runs on the common runtime; PyTorch writes the words."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from wordsight.encoders.arrays import Array
from wordsight.encoders.cache import once
from wordsight.encoders.extractor import ExtractorSpec, Head, NetworkExtractor, model_spec
from wordsight.encoders.pixels import Framing
from wordsight.encoders.runtime import Network
from wordsight.encoders.weights import model_folder
from wordsight.settings import Settings
from wordsight.turns import give_way

if TYPE_CHECKING:
    from torch import Tensor

    from wordsight.encoders.graphs.base import Graph

_PROMPT = "What is the scene in this photo? Answer in one short sentence."
_BATCH = 16
_MOST_TOKENS = 40


def graph(folder: Path) -> "Graph":
    """Pixels to the [tokens, hidden] vectors that SmolVLM's language model reads."""
    from transformers import AutoImageProcessor, AutoModel

    from wordsight.encoders.graphs.base import SAFELY, Composed, require_type
    from wordsight.encoders.graphs.images import Normalise, image_graph

    require_type(folder, "idefics3", "smolvlm")
    model = AutoModel.from_pretrained(folder, trust_remote_code=False, **SAFELY)
    processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    vision, side = model.vision_model, model.config.vision_config.image_size
    normalise = Normalise(processor.image_mean, processor.image_std)
    parts = vision.embeddings, vision.encoder, vision.post_layernorm, model.connector
    embeddings, encoder, norm, connector = parts

    def forward(pixels: "Tensor") -> tuple["Tensor", ...]:
        # The picture fills the square, so positions simply count up. The model's own arithmetic for padded
        # pictures would not survive half precision.
        patches = embeddings.patch_embedding(normalise(pixels)).flatten(2).transpose(1, 2)
        hidden = encoder(inputs_embeds=patches + embeddings.position_embedding.weight).last_hidden_state
        return (connector(norm(hidden)),)

    return image_graph(Composed(forward, normalise, *parts), Framing(side, side, int(processor.resample)))


class Captioner:
    def __init__(self, folder: Path, prompt: str, device: str) -> None:
        import torch

        from wordsight.encoders.graphs.base import SAFELY, quietly

        with quietly():
            from transformers import AutoModelForImageTextToText, AutoProcessor

            processor = AutoProcessor.from_pretrained(folder, do_image_splitting=False, trust_remote_code=False)
            model = AutoModelForImageTextToText.from_pretrained(folder, trust_remote_code=False, **SAFELY)
            turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}
            text = processor.apply_chat_template([turn], add_generation_prompt=True)
            # Every picture takes the same number of tokens, so one blank picture lays out the prompt for all.
            ids = processor(text=text, images=[Image.new("RGB", (64, 64))], return_tensors="pt")["input_ids"][0]
        model.model.vision_model = model.model.connector = None
        self._model = model.to(device, torch.float16 if device == "cuda" else torch.float32).requires_grad_(False)
        self._prompt = model.get_input_embeddings()(ids.to(device))
        self._picture = ids == model.config.image_token_id
        self._tokenizer = processor.tokenizer
        self._stops = [self._tokenizer.eos_token_id, *self._tokenizer.encode("\n", add_special_tokens=False)]
        self._lock = threading.Lock()

    def write(self, pictures: Sequence[Array]) -> list[str]:
        """One line for each picture's [tokens, hidden] vectors. Decoding is greedy, so it is repeatable."""
        import torch

        captions: list[str] = []
        for start in range(0, len(pictures), _BATCH):
            give_way()
            batch = torch.from_numpy(np.stack(pictures[start : start + _BATCH]))
            prompts = self._prompt.repeat(len(batch), 1, 1)
            prompts[:, self._picture] = batch.to(prompts)
            with self._lock:
                written = self._model.generate(
                    inputs_embeds=prompts,
                    attention_mask=prompts.new_ones(prompts.shape[:2], dtype=torch.long),
                    do_sample=False,
                    max_new_tokens=_MOST_TOKENS,
                    eos_token_id=self._stops,
                )
            captions += [text.strip() for text in self._tokenizer.batch_decode(written, skip_special_tokens=True)]
        return captions


def _head(spec: ExtractorSpec, network: Network, settings: Settings) -> Head:
    device = "cuda" if network.on_gpu else "cpu"
    captioner = once(
        (spec.version, device),
        lambda: Captioner(model_folder(spec.model, settings, spec.revision), spec.prompt or "", device),
    )
    return lambda images: captioner.write([outputs[0] for outputs in images])


EXTRACTOR = NetworkExtractor(
    features=("caption",),
    configure=lambda name, settings: model_spec(name, "caption", settings.caption_model, settings, prompt=_PROMPT),
    output="text",
    parquet_type=lambda arrow: arrow.string(),
    cost_s=3,
    network="caption_image",
    head=_head,
)
