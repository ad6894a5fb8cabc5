"""Fitting a new similarity model to scored pairs, on frozen encoders."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from wordsight.encoders.arrays import Array
from wordsight.encoders.text import Encoded
from wordsight.settings import Settings
from wordsight.similarity.methods import blend
from wordsight.similarity.methods.head import Head
from wordsight.similarity.methods.recipes import EncoderView, Recipe
from wordsight.similarity.methods.signals import number_distance
from wordsight.similarity.schemas import Pair
from wordsight.similarity.scorers.sentence_level import SignalSet, encode, in_parts
from wordsight.store.store import Store

PAIRS_FOR_A_HEAD = 1000
"""With fewer, only the blend is fitted."""

Report = Callable[[str, float], None]
"""A stage, and the share of it that is done."""


def encode_to_disk(
    view: EncoderView, texts: Sequence[str], settings: Settings, path: Path, report: Report
) -> dict[str, Encoded]:
    """Encode each text once. Token vectors are kept in a file, in half precision, so that memory stays small."""
    kept: dict[str, tuple[Array, slice, Array]] = {}
    rows = 0
    with path.open("wb") as file:
        for part in in_parts([[text] for text in texts]):
            report("encoding", len(kept) / len(texts))
            for text, (vector, tokens, offsets) in encode(view, [text for (text,) in part], settings).items():
                file.write(tokens.astype(np.float16).tobytes())
                kept[text] = vector, slice(rows, rows := rows + len(tokens)), offsets
    on_disk = np.asarray(np.memmap(path, np.float16, "r")).reshape(rows, -1)
    return {text: Encoded(vector, on_disk[span], offsets) for text, (vector, span, offsets) in kept.items()}


class Trainer:
    def __init__(self, store: Store, base: Recipe, pairs: Sequence[Pair], scratch: Path, report: Report) -> None:
        """Encodes `pairs`. The other methods take any of them."""
        self._store, self._base, self._report = store, base, report
        texts = list(dict.fromkeys(text for pair in pairs for text in pair))
        views = {view.revision: view for view in base.views}
        self._encoded = {
            at: encode_to_disk(view, texts, store.settings, scratch / at, report) for at, view in views.items()
        }
        self._main = self._encoded[base.views[0].revision]

    def fit(self, pairs: Sequence[Pair], gold: Array, seed: int) -> tuple[Recipe, Head, list[float]]:
        """The model, and its head's loss in each epoch."""
        head, losses = self._learn_head(pairs, gold, seed)
        learned = self._base.views[0].model_copy(update={"prefix": "learned ", "adapted": True})
        signals = SignalSet(
            self._store, [*self._base.views, *[learned] * bool(head)], head, visual=self._base.uses_images
        )
        return Recipe(views=tuple(signals.views), blend=blend.fit(self.distances(signals, pairs), gold)), head, losses

    def scores(self, recipe: Recipe, head: Head, pairs: Sequence[Pair]) -> Array:
        return recipe.blend.scores(
            self.distances(SignalSet(self._store, recipe.views, head, visual=recipe.uses_images), pairs)
        )

    def cosines(self, pairs: Sequence[Pair]) -> Array:
        return np.array([self._main[first].vector @ self._main[second].vector for first, second in pairs])

    def distances(self, signals: SignalSet, pairs: Sequence[Pair]) -> dict[str, Array]:
        parts: list[dict[str, Array]] = []
        for part in in_parts(pairs):
            self._report("measuring", sum(len(found["numbers"]) for found in parts) / len(pairs))
            texts = {text for pair in part for text in pair}
            loaded = {
                at: {text: own[text]._replace(tokens=own[text].tokens.astype(np.float32)) for text in texts}
                for at, own in self._encoded.items()
            }
            parts.append(signals.distances(part, loaded))
        return {name: np.concatenate([found[name] for found in parts]) for name in parts[0]}

    def _learn_head(self, pairs: Sequence[Pair], gold: Array, seed: int) -> tuple[Head, list[float]]:
        if len(pairs) < PAIRS_FOR_A_HEAD:
            return {}, []
        from wordsight.similarity.methods.head_training import MAX_TOKENS, Example, learn_head

        examples = [
            Example(self._main[first].tokens, self._main[second].tokens, number_distance(first, second), score)
            for (first, second), score in zip(pairs, gold.tolist(), strict=True)
        ]
        short = [example for example in examples if max(len(example.first), len(example.second)) <= MAX_TOKENS]
        if len(short) < PAIRS_FOR_A_HEAD:
            return {}, []
        return learn_head(short, seed, lambda share: self._report("learning", share))
