"""What all graphs share.

A module's first output is its vector. Token tables stay outside the module: they are most of a multilingual
model's size, and a memory-mapped table costs only the rows that are used.
"""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wordsight.encoders.arrays import Array
from wordsight.errors import BadInput

SAFELY: dict[str, Any] = {"use_safetensors": True, "dtype": torch.float32}
SAMPLE_TEXTS = ["A man is playing a guitar on the street.", "Un perro corre."]

_loading = threading.Lock()


@dataclass
class Graph:
    module: nn.Module
    sample: tuple[Array, ...]
    """Real inputs, to trace the module with and to check a precision against."""
    facts: dict[str, Any]
    tokenizer: Any = None
    table: Array | None = None
    byte_weights: bool = False
    """On CPU, round the weights of its linear layers to 8 bits, to save memory."""

    def __post_init__(self) -> None:
        if self.tokenizer is not None:
            self.tokenizer.no_padding()
            self.tokenizer.no_truncation()


class Composed(nn.Module):
    """A function of some modules, as a module."""

    def __init__(self, function: Callable[..., tuple[Tensor, ...]], *parts: nn.Module) -> None:
        super().__init__()
        self.function = function
        self.parts = nn.ModuleList(parts)
        self.eval().requires_grad_(False)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.function(*inputs)


def token_table(embedding: nn.Module) -> Array:
    with torch.no_grad():  # Through the module, since some scale their rows.
        rows = torch.split(torch.arange(len(next(embedding.parameters()))), 8192)
        return np.concatenate([embedding(ids).half().numpy() for ids in rows])


def text_facts(tokenizer: Any, window: int) -> dict[str, Any]:
    """Where the special tokens go, read from what the tokenizer does with a word."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    ids, special = encoded["input_ids"], encoded["special_tokens_mask"]
    return {"before": ids[: special.index(0)], "after": ids[len(ids) - special[::-1].index(0) :], "window": window}


def require_type(folder: Path, *model_types: str) -> None:
    from transformers import PreTrainedConfig

    found = PreTrainedConfig.get_config_dict(folder)[0].get("model_type")
    if found not in model_types:
        raise BadInput(f"its model_type is {found!r}, not {model_types[0]!r}")


@contextmanager
def quietly() -> Iterator[None]:
    """Loading a model draws progress bars and logs advice that is meant for its author.

    Threads take turns, since both this and transformers change the whole process's state for a while.
    """
    with _loading, warnings.catch_warnings(action="ignore"):
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        yield
