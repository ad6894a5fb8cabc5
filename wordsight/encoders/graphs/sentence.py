"""A sentence-transformers model, with its own pooling and later modules."""

from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from wordsight.encoders.graphs.base import SAFELY, SAMPLE_TEXTS, Composed, Graph, text_facts, token_table
from wordsight.errors import BadInput

_STATIC_WINDOW = 4096


def sentence(folder: Path) -> Graph:
    """Token rows and their mask to the sentence's vector, and the tokens' vectors in context."""
    from sentence_transformers import SentenceTransformer

    whole = SentenceTransformer(str(folder), device="cpu", local_files_only=True, model_kwargs=dict(SAFELY))
    first, *later = whole
    prompt = whole.prompts.get(whole.default_prompt_name) or ""
    if isinstance(getattr(first, "embedding", None), nn.EmbeddingBag):
        return _static(whole, prompt)
    if not hasattr(first, "auto_model"):
        raise BadInput(f"it starts with a {type(first).__name__} module, neither a transformer nor static embeddings")
    model, tokenizer = first.auto_model, whole.tokenizer
    facts = text_facts(tokenizer, whole.max_seq_length) | {"prompt": prompt}
    prompt_length = len(tokenizer(prompt)["input_ids"]) - len(facts["after"]) if prompt else 0

    def forward(rows: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        tokens = model(inputs_embeds=rows, attention_mask=mask)[0]
        features = {"token_embeddings": tokens, "attention_mask": mask, "prompt_length": prompt_length}
        for module in later:
            features = module(features)
        return features["sentence_embedding"][:, : whole.truncate_dim], tokens

    table = token_table(model.get_input_embeddings())
    encoded = tokenizer(SAMPLE_TEXTS, padding=True, padding_side="right", return_tensors="np")
    sample = table[encoded["input_ids"]].astype(np.float32), encoded["attention_mask"]
    facts["dim"] = whole.get_embedding_dimension()
    return Graph(Composed(forward, model, *later), sample, facts, tokenizer.backend_tokenizer, table)


def _static(whole: Any, prompt: str) -> Graph:
    """A model such as Model2Vec's: the mean of its tokens' rows, which no context changes."""
    first, *later = whole

    def forward(rows: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        tokens = rows * mask[..., None]
        features = {"sentence_embedding": tokens.sum(1) / mask.sum(1, keepdim=True).clamp(min=1)}
        for module in later:
            features = module(features)
        return features["sentence_embedding"][:, : whole.truncate_dim], tokens

    table = first.embedding.weight.detach().half().numpy()
    ids = np.arange(8).reshape(2, 4) % len(table)
    facts = {
        "before": [],
        "after": [],
        "window": _STATIC_WINDOW,
        "prompt": prompt,
        "dim": whole.get_embedding_dimension(),
    }
    return Graph(
        Composed(forward, *later), (table[ids].astype(np.float32), np.ones_like(ids)), facts, first.tokenizer, table
    )
