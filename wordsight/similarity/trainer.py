"""Fitting a new similarity model to scored pairs, on frozen encoders."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from wordsight.encoders.arrays import Array
from wordsight.encoders.text import Encoded
from wordsight.similarity.methods import blend
from wordsight.similarity.methods.head import Head
from wordsight.similarity.methods.recipes import EncoderView, Recipe
from wordsight.similarity.methods.text.preparation import PreparedPair
from wordsight.similarity.schemas import Pair
from wordsight.similarity.scorers.sentence_level import SignalSet, in_parts
from wordsight.store.store import Store

PAIRS_FOR_A_HEAD = 1000
"""With fewer, only the blend is fitted."""
_LEARNED_WEIGHTS = {"learned cosine": 0.3, "learned alignment": 0.3, "learned unaligned": 0.1}
"""Where their fit starts."""

Report = Callable[[str, float], None]
"""A stage, and the share of it that is done."""


class Trainer:
    def __init__(self, store: Store, base: Recipe, pairs: Sequence[Pair], scratch: Path, report: Report) -> None:
        """Prepares and encodes `pairs`. The other methods take any of `self.pairs`, which are in the same order."""
        self._store, self._base, self._report = store, base, report
        signals = SignalSet(store, base.views, visual=False)
        self.pairs: list[PreparedPair] = []
        for part in in_parts(pairs):
            report("preparing", len(self.pairs) / len(pairs))
            self.pairs += signals.prepare(part)
        views = {view.key: view for view in base.views}
        self._encoded = {key: self._encode_to_disk(signals, view, scratch / key) for key, view in views.items()}
        self._main = self._encoded[base.views[0].key]

    def _encode_to_disk(self, signals: SignalSet, view: EncoderView, path: Path) -> dict[str, Encoded]:
        """Encode each text once. Token vectors are kept in a file, in half precision, so that memory stays small."""
        texts = list(dict.fromkeys(text for pair in self.pairs for text in pair[:2]))
        kept: dict[str, tuple[Encoded, slice]] = {}
        rows = 0
        with path.open("wb") as file:
            for part in in_parts([[text] for text in texts]):
                self._report("encoding", len(kept) / len(texts))
                for text, encoded in signals.encode_texts(view, [text for (text,) in part]).items():
                    file.write(encoded.tokens.astype(np.float16).tobytes())
                    span = slice(rows, rows := rows + len(encoded.tokens))
                    kept[text] = encoded._replace(tokens=np.empty(0, np.float32)), span
        on_disk = np.asarray(np.memmap(path, np.float16, "r")).reshape(rows, -1)
        return {text: encoded._replace(tokens=on_disk[span]) for text, (encoded, span) in kept.items()}

    def fit(self, pairs: Sequence[PreparedPair], gold: Array, seed: int) -> tuple[Recipe, Head, list[float]]:
        """The model, and its head's loss in each epoch."""
        head, losses = self._learn_head(pairs, gold, seed)
        views, start = list(self._base.views), self._base.blend
        if head:
            views.append(views[0].model_copy(update={"prefix": "learned ", "adapted": True, "scale": None}))
            start = start._replace(weights=start.weights | _LEARNED_WEIGHTS)
        signals = SignalSet(self._store, views, head, visual=self._base.uses_images)
        fitted = blend.fit(self._distances(signals, pairs), lambda scores: scores - gold, start)
        return Recipe(views=tuple(signals.views), blend=fitted), head, losses

    def scores(self, recipe: Recipe, head: Head, pairs: Sequence[PreparedPair]) -> Array:
        signals = SignalSet(self._store, recipe.views, head, visual=recipe.uses_images)
        return recipe.blend.scores(self._distances(signals, pairs))

    def cosines(self, pairs: Sequence[PreparedPair]) -> Array:
        return np.array([self._main[pair.first].vector @ self._main[pair.second].vector for pair in pairs])

    def _distances(self, signals: SignalSet, pairs: Sequence[PreparedPair]) -> dict[str, Array]:
        parts: list[dict[str, Array]] = []
        for part in in_parts(pairs):
            self._report("measuring", sum(len(found["numbers"]) for found in parts) / len(pairs))
            texts = {text for pair in part for text in pair[:2]}
            loaded = {
                key: {text: own[text]._replace(tokens=own[text].tokens.astype(np.float32)) for text in texts}
                for key, own in self._encoded.items()
            }
            parts.append(signals.distances(part, loaded))
        return {name: np.concatenate([found[name] for found in parts]) for name in parts[0]}

    def _learn_head(self, pairs: Sequence[PreparedPair], gold: Array, seed: int) -> tuple[Head, list[float]]:
        if len(pairs) < PAIRS_FOR_A_HEAD:
            return {}, []
        from wordsight.similarity.methods.head_training import MAX_TOKENS, Example, learn_head

        examples = [
            Example(self._main[pair.first].tokens, self._main[pair.second].tokens, pair.distances["numbers"], score)
            for pair, score in zip(pairs, gold.tolist(), strict=True)
        ]
        short = [example for example in examples if max(len(example.first), len(example.second)) <= MAX_TOKENS]
        if len(short) < PAIRS_FOR_A_HEAD:
            return {}, []
        return learn_head(short, seed, lambda share: self._report("learning", share))
