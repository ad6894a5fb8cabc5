"""Learns a head by gradient descent. It sees only stored token vectors, so the encoder runs once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wordsight.encoders.arrays import Array
from wordsight.similarity.methods.head import Head

MAX_TOKENS = 256
"""A batch holds every token against every token, so longer pairs are not to be given."""

_INNER = 128
_DROPOUT = 0.4
_EPOCHS = 2
_BATCH = 32


class Example(NamedTuple):
    first: Array
    """[t, hidden]."""
    second: Array
    numbers: float
    gold: float


class _Network(nn.Module):
    """`head.adapt`, `signals.token_distances` and the blend, over padded batches."""

    def __init__(self, hidden: int, size: float, length: float) -> None:
        super().__init__()
        self.size, self.length = size, length
        self.inner = nn.Linear(hidden, _INNER)
        self.correction = nn.Parameter(torch.zeros(_INNER, hidden))
        self.gates = nn.Parameter(torch.zeros(_INNER, 2))
        self.stretch = nn.Parameter(torch.zeros(hidden))
        self.blend = nn.Parameter(torch.tensor([1.4, 0.7, 1.2, 0.3, 0.3]).log())

    def head(self) -> dict[str, Tensor]:
        """The factors set how fast each part learns. `size` makes that the same for every encoder."""
        return {
            "inner": self.inner.weight.T / self.size,
            "bias": self.inner.bias,
            "correction": self.correction * self.size * 0.25,
            "gates": self.gates * 0.5,
            "stretch": (self.stretch * 3).exp(),
        }

    def forward(self, tokens: Tensor, mask: Tensor, numbers: Tensor) -> Tensor:
        """[2, pairs, t, hidden], [2, pairs, t], [pairs] -> [pairs] scores."""
        head = self.head()
        inner = (functional.dropout(tokens, _DROPOUT, self.training) @ head["inner"] + head["bias"]).relu()
        adapted = (tokens + inner @ head["correction"]) * head["stretch"]
        weights, importance = (inner @ head["gates"]).exp().unbind(-1)
        weights = functional.normalize(weights * mask, p=1, dim=-1)
        means = (adapted * weights[..., None]).sum(2)
        cosine = (1 - functional.cosine_similarity(means[0], means[1])) * (means.norm(dim=-1) / self.length).prod(0)
        first, second = functional.normalize(adapted, dim=-1)
        across = (first @ second.mT).masked_fill(~(mask[0, :, :, None] & mask[1, :, None, :]), -1)
        gaps = (1 - torch.stack([across.amax(2), across.amax(1)])) * mask
        alignment = (gaps * gaps * importance * weights).sum(2).mean(0)
        unaligned = (gaps * importance).amax(2).mean(0)
        blend = self.blend.exp()
        distance = torch.stack([cosine, alignment, unaligned, numbers], dim=1) @ blend[1:]
        return torch.exp(-(distance.clamp(min=1e-5) ** blend[0]))


def learn_head(examples: Sequence[Example], seed: int, progress: Callable[[float], None]) -> tuple[Head, list[float]]:
    """Least squares against the gold scores, in batches of like length. Also gives each epoch's mean loss."""
    losses = []
    random = np.random.default_rng(seed)
    lengths = np.array([max(len(example.first), len(example.second)) for example in examples])
    order = np.argsort(lengths + 4 * random.random(len(lengths)))
    batches = np.split(order, range(_BATCH, len(order), _BATCH))
    steps = np.concatenate([random.permutation(len(batches)) for _ in range(_EPOCHS)])
    sample = [examples[at].first.astype(np.float32) for at in random.choice(len(examples), 256)]
    size = float(np.concatenate(sample).std())
    length = float(np.mean([np.linalg.norm(tokens.mean(axis=0)) for tokens in sample]))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = _Network(sample[0].shape[1], size, length)
        weights = [value for name, value in network.named_parameters() if name != "blend"]
        groups: list[dict[str, Any]] = [{"params": weights}, {"params": [network.blend], "lr": 1e-2, "weight_decay": 0}]
        optimiser = torch.optim.AdamW(groups, lr=1e-3, weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, len(steps))
        for step, batch in enumerate(steps):
            chosen = [examples[at] for at in batches[batch]]
            scores = network(*_padded(chosen), torch.tensor([example.numbers for example in chosen]))
            optimiser.zero_grad()
            loss = functional.mse_loss(scores, torch.tensor([example.gold for example in chosen]))
            torch.autograd.backward(loss)
            losses.append(loss.item())
            optimiser.step()
            schedule.step()
            progress(step / len(steps))
    head = {name: value.detach().contiguous().numpy() for name, value in network.head().items()}
    return head, np.reshape(losses, (_EPOCHS, -1)).mean(axis=1).round(5).tolist()


def _padded(examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
    texts = [torch.tensor(example[side], dtype=torch.float32) for side in (0, 1) for example in examples]
    tokens = nn.utils.rnn.pad_sequence(texts, batch_first=True).view(2, len(examples), -1, texts[0].shape[1])
    return tokens, torch.arange(tokens.shape[2]) < torch.tensor([len(text) for text in texts]).view(2, -1, 1)
