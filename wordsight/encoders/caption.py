"""Captions from SmolVLM. Its vision tower, most of the work, runs on the common runtime; this is the writer."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from wordsight.encoders.arrays import Array
from wordsight.encoders.graphs.base import SAFELY, quietly

_BATCH = 16
_MOST_TOKENS = 40


class Captioner:
    def __init__(self, folder: Path, prompt: str, device: str) -> None:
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
        captions: list[str] = []
        for start in range(0, len(pictures), _BATCH):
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
