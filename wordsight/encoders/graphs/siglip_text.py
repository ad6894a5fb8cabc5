"""SigLIP's text tower, with a way to encode single words at half the cost.

The model attends to all 64 positions, padding included, and goes wrong when padding is left out. But for a short
text about half of the positions hardly depend on what it says. Those are not computed: after the first layer their
keys and values are constants, averaged over a few words when the graph is built.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, scaled_dot_product_attention

from wordsight.encoders.graphs.base import SAFELY, SAMPLE_TEXTS, Graph, require_type, text_facts, token_table

_SHORT_TOKENS = 5
_LIVE_SHARE = 17 / 32
_LEAST_COSINE = 0.995
_WORDS = (
    "house, water, running, because, yellow, justice, airport, quarters, he, 42, bakery, giraffe, parking lot, "
    "fire engine, mcdonalds, brqw, umbrellas, never, ventana, corriendo, pájaros, desafortunadamente, mujer, "
    "finestra, cucchiaio, abbastanza, ragazzo, fahrrad, schmetterling, gemütlich, ohne, château, aujourd'hui, "
    "prozor, željeznica, najljepši, дерево, работать, 火车, 图书馆, さくら, مدينة, किताब, sokağı, cachorro, fietsen, "
    "kävellä, samochód"
)


class _Tower(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.layers, self.norm, self.head = model.encoder.layers, model.final_layer_norm, model.head
        self.positions = model.embeddings.position_embedding.weight
        self.keys = nn.Buffer(torch.zeros(len(self.layers), *self.positions.shape))
        self.values = nn.Buffer(torch.zeros(len(self.layers), *self.positions.shape))
        self.eval().requires_grad_(False)

    def forward(self, rows: Tensor, live: Tensor, source: Tensor) -> tuple[Tensor]:
        """`rows` [n, window, hidden] are padded texts, of which the positions in `live` are computed.

        `source` [window] says where each position's key is in the constants followed by the live ones.
        """
        *_, (hidden, _) = self._layers(rows, live, source)
        return (self.head(self.norm(hidden[:, -1])),)

    def _layers(self, rows: Tensor, live: Tensor, source: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Each layer's output, and the input of its attention."""
        hidden = rows + self.positions
        for depth, layer in enumerate(self.layers):
            attention, normed = layer.self_attn, layer.layer_norm1(hidden)
            keys, values, asking = attention.k_proj(normed), attention.v_proj(normed), normed
            if depth == 0:
                hidden, asking = hidden.index_select(1, live), normed.index_select(1, live)
            else:
                keys, values = (
                    torch.cat([constant.expand(fresh.shape[0], -1, -1), fresh], 1).index_select(1, source)
                    for constant, fresh in ((self.keys[depth], keys), (self.values[depth], values))
                )
            if depth == len(self.layers) - 1:  # Only the last position is read out.
                hidden, asking = hidden[:, -1:], asking[:, -1:]
            by_head = (
                part.unflatten(2, (attention.num_heads, attention.head_dim)).transpose(1, 2)
                for part in (attention.q_proj(asking), keys, values)
            )
            hidden = hidden + attention.out_proj(scaled_dot_product_attention(*by_head).transpose(1, 2).flatten(2))
            hidden = hidden + layer.mlp(layer.layer_norm2(hidden))
            yield hidden, normed

    def fit_constants(self, rows: Tensor) -> list[int] | None:
        """Returns the positions that vary most, or None if they do not suffice for this model."""
        window = len(self.positions)
        variation = torch.zeros(window)
        for depth, (hidden, normed) in enumerate(self._layers(rows, *_indices(list(range(window)), window))):
            attention = self.layers[depth].self_attn
            self.keys[depth], self.values[depth] = attention.k_proj(normed.mean(0)), attention.v_proj(normed.mean(0))
            if depth:
                variation += normed.var(0).sum(-1) / normed.square().mean(0).sum(-1)
            last = hidden[:, -1]
        live = [*sorted(variation[:-1].topk(round(_LIVE_SHARE * window) - 1).indices.tolist()), window - 1]
        cosines = cosine_similarity(self(rows, *_indices(live, window))[0], self.head(self.norm(last)))
        return live if cosines.min() >= _LEAST_COSINE else None


def _indices(live: list[int], window: int) -> tuple[Tensor, Tensor]:
    source = torch.arange(window)
    source[live] = window + torch.arange(len(live))
    return torch.tensor(live), source


def siglip_text(folder: Path) -> Graph:
    from transformers import AutoTokenizer, SiglipModel

    require_type(folder, "siglip")
    whole = SiglipModel.from_pretrained(folder, **SAFELY)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    tower, table = _Tower(whole.text_model), token_table(whole.text_model.embeddings.token_embedding)
    window = len(tower.positions)

    def rows(texts: list[str]) -> Tensor:
        ids = tokenizer(texts, padding="max_length", max_length=window, return_tensors="np")["input_ids"]
        return torch.from_numpy(table[ids].astype(np.float32))

    whole_text = _indices(list(range(window)), window)
    live = tower.fit_constants(rows(_WORDS.split(", ")))
    facts = text_facts(tokenizer, window) | {
        "pad": tokenizer.pad_token_id,
        "dim": tower.head.out_features,
        "logit_scale": whole.logit_scale.exp().item(),
        "short_tokens": _SHORT_TOKENS,
        "short": [indices.tolist() for indices in (_indices(live, window) if live else whole_text)],
        "long": [indices.tolist() for indices in whole_text],
    }
    sample = tuple(tensor.numpy() for tensor in (rows(SAMPLE_TEXTS), *whole_text))
    return Graph(tower, sample, facts, tokenizer.backend_tokenizer, table, byte_weights=True)
