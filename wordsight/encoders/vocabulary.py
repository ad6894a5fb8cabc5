"""A converted model's tokenizer, which a one-off command can use without loading all of it.

Loading a multilingual Unigram vocabulary takes longer than the rest of `wordsight similarity A B`. A Unigram model
only ever considers the pieces that occur in its input, so a tokenizer made of just those gives the same tokens.
"""

import json
import threading
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from wordsight.encoders.cache import once
from wordsight.formats.memory import return_freed_memory

Tokens = tuple[list[int], list[tuple[int, int]]]
"""A text's ids, and their offsets in characters."""

# Past this much text, with each call counted as some more, loading the whole vocabulary is cheaper.
_EXCERPT_CHARS = 5000
_CALL_CHARS = 500


def tokenize(tokenizer: Any, texts: list[str]) -> list[Tokens]:
    return [(encoding.ids, encoding.offsets) for encoding in tokenizer.encode_batch(texts, add_special_tokens=False)]


def save_vocabulary(tokenizer: Any, folder: Path) -> None:
    """Beside a Unigram tokenizer go its pieces, sorted for look-up, and the rest of it."""
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    frame = json.loads(tokenizer.to_str())
    model = frame["model"]
    if model["type"] != "Unigram" or model.get("byte_fallback") or model["unk_id"] is None:
        return
    pieces, scores = zip(*model["vocab"], strict=True)
    encoded = np.array([piece.encode() for piece in pieces])
    order = encoded.argsort(kind="stable")
    np.save(folder / "pieces.npy", encoded[order])
    np.savez(folder / "pieces.npz", ids=order, scores=np.array(scores)[order])
    # An unknown character is scored from the vocabulary's lowest score, which the unknown piece here carries.
    frame["model"] = model | {"unk_id": 0, "vocab": [[pieces[model["unk_id"]], min(scores)]]}
    excerpt = {"frame": frame, "unknown": model["unk_id"], "longest": max(map(len, pieces))}
    (folder / "excerpt.json").write_text(json.dumps(excerpt))


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Servers and jobs load models off the main thread, and will need the whole vocabulary anyway.
        may_excerpt = threading.current_thread() is threading.main_thread() and (folder / "excerpt.json").exists()
        self._chars_left = _EXCERPT_CHARS if may_excerpt else 0
        if not may_excerpt:
            self._whole()

    def __call__(self, texts: list[str]) -> list[Tokens]:
        self._chars_left -= _CALL_CHARS + sum(map(len, texts))
        if self._chars_left > 0 and (tokens := from_excerpt(self._folder, texts)):
            return tokens
        return tokenize(self._whole(), texts)

    def _whole(self) -> Any:
        def load() -> Any:
            tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
            return_freed_memory()  # Parsing leaves hundreds of megabytes of holes.
            return tokenizer

        return once(("vocabulary", self._folder), load)


def from_excerpt(folder: Path, texts: list[str]) -> list[Tokens] | None:
    """None for texts that spell out a special token, whose ids an excerpt does not keep."""
    excerpt = json.loads((folder / "excerpt.json").read_text())
    frame = excerpt["frame"]
    vocab = frame["model"]["vocab"]
    # With no pieces to choose from, each word comes out whole, as normalised.
    encodings = Tokenizer.from_str(json.dumps(frame)).encode_batch(texts, add_special_tokens=False)
    words = {word for encoding in encodings for word in encoding.tokens}
    if any(added["content"] in word for added in frame["added_tokens"] for word in words):
        return None
    spans = (word[at : at + n + 1] for word in words for at in range(len(word)) for n in range(excerpt["longest"]))
    pieces = np.load(folder / "pieces.npy", mmap_mode="r")
    # NumPy's byte strings drop trailing NULs, and cut what is longer than the longest piece.
    wanted = np.array([span.encode() for span in set(spans) if "\0" not in span], pieces.dtype)
    rows = np.searchsorted(pieces, wanted, side="right") - 1
    rows = np.unique(rows[pieces[rows] == wanted])
    with np.load(folder / "pieces.npz") as stored:
        ids, scores = [excerpt["unknown"], *stored["ids"][rows].tolist()], stored["scores"][rows].tolist()
    vocab += [[piece.decode(), score] for piece, score in zip(pieces[rows], scores, strict=True)]
    found = tokenize(Tokenizer.from_str(json.dumps(frame)), texts)
    return [([ids[token] for token in tokens], offsets) for tokens, offsets in found]
