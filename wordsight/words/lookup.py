"""Turning sentences into looked-up words: their languages, text vectors and images."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from wordsight.encoders.arrays import Floats, unit
from wordsight.encoders.extractor import ExtractorSpec
from wordsight.encoders.specs import configured
from wordsight.encoders.weights import revision
from wordsight.store import features
from wordsight.store.store import Store
from wordsight.words import groundings, vectors
from wordsight.words.groundings import Key
from wordsight.words.methods.language import guess_language
from wordsight.words.methods.splitting import content_words, split
from wordsight.words.methods.word import Word

Pair = Sequence[str]
Langs = Sequence[str] | None

# The mean of their vectors estimates the part that all words share, and is subtracted from each word's vector.
_REFERENCE_WORDS = (
    *("man", "woman", "child", "animal", "bird", "food", "house", "street", "car", "water", "tree", "table"),
    *("cutting", "playing", "walking", "holding", "small", "red", "new", "thing", "time", "idea", "way", "work"),
    *("hombre", "casa", "donna", "acqua", "hund", "strasse", "maison", "enfant"),
)


class Sentence(NamedTuple):
    lang: str
    words: list[str]
    """Without stop words."""

    @property
    def keys(self) -> list[Key]:
        return [(word, self.lang) for word in self.words]


def sentences(store: Store, pairs: Sequence[Pair], langs: Langs) -> list[tuple[Sentence, Sentence]]:
    words_in = {text: split(text) for pair in pairs for text in pair}
    grounded_in: dict[str, set[str]] = {}
    if not langs and (version := groundings.extractor(store)):
        for word, lang in groundings.in_any_language(
            store, version, (word for own in words_in.values() for word in own)
        ):
            grounded_in.setdefault(word, set()).add(lang)

    def sentence(text: str, side: int) -> Sentence:
        lang = langs[side] if langs else guess_language(words_in[text], grounded_in)
        return Sentence(lang, content_words(words_in[text], lang))

    return [(sentence(first, 0), sentence(second, 1)) for first, second in pairs]


def pictures(store: Store, keys: Collection[Key], *, sets: bool) -> dict[Key, tuple[Floats, float]]:
    """The images of those words that have them, or their mean as a set of one, and their dispersion.

    The mean photo vector is subtracted. Otherwise all sets are similar, and outweigh the words compared by text.
    """
    if not (version := groundings.extractor(store)):
        return {}
    found = groundings.find(store, version, keys)
    stored = groundings.vectors(store, version, found, "set" if sets else "mean")
    centre = groundings.mean_photo(store, version) if stored else 0.0
    return {key: (np.atleast_2d(images) - centre, found[key].dispersion) for key, images in stored.items()}


def words_of(
    sentence: Sentence, vector_of: Mapping[Key, Floats], images: Mapping[Key, tuple[Floats, float]]
) -> list[Word]:
    return [Word(key[0], vector_of.get(key), *images.get(key, ())) for key in sentence.keys]


def siglip_vectors(store: Store, wanted: Sequence[str], spec: ExtractorSpec | None = None) -> Floats:
    """[n, d]: SigLIP 2's vector of each word, less the mean word vector. Each is computed once, then stored."""
    from wordsight.encoders.siglip import Siglip

    spec = spec or configured("siglip2", store.settings)
    at, reference = spec.revision, _REFERENCE_WORDS
    found = features.text_vectors(
        store, "siglip2", at, [*reference, *wanted], Siglip(spec.model, at, store.settings).encode_texts
    )
    return unit(found[len(reference) :] - found[: len(reference)].mean(axis=0))


def imported_vectors(store: Store, spaces: Mapping[str, vectors.Space], keys: Collection[Key]) -> dict[Key, Floats]:
    """Of those words that their language's imported vectors hold."""
    return {
        (word, lang): vector
        for lang in {lang for _, lang in keys}
        for word, vector in vectors.get(store, spaces[lang], [word for word, own in keys if own == lang]).items()
    }


def in_vocabulary(store: Store, keys: Collection[Key]) -> list[Key]:
    """Without the words that the encoder cannot read, all of which would get the same vector."""
    from wordsight.encoders.text import text_encoder

    if not keys:
        return []
    encoder = text_encoder(store.settings.text_encoder, store.settings)
    tokenized = encoder.network.tokenize([word for word, _ in keys])
    return [key for key, (ids, _) in zip(keys, tokenized, strict=True) if encoder.unknown_id not in ids]


def encoder_vectors(store: Store, keys: Collection[Key]) -> dict[Key, Floats]:
    """The multilingual encoder's vector of each word alone, less the mean word vector."""
    from wordsight.encoders.text import text_encoder

    if not keys:
        return {}
    model = store.settings.text_encoder
    wanted = sorted({*_REFERENCE_WORDS, *(word for word, _ in keys)})
    prefix = f"word:{revision(model, store.settings)}:"
    # Digests, so that no user's text shows in a shared cache's keys.
    names = {word: hashlib.sha256((prefix + word).encode()).hexdigest()[:40] for word in wanted}
    found = store.cache.get(list(names.values()))
    if missing := [word for word, name in names.items() if name not in found]:
        encoded = text_encoder(model, store.settings).encode(missing)
        fresh = {names[word]: vector.tobytes() for word, vector in zip(missing, encoded, strict=True)}
        store.cache.put(fresh)
        found |= fresh
    vector_of = {word: np.frombuffer(found[name], np.float32) for word, name in names.items()}
    reference = np.mean([vector_of[word] for word in _REFERENCE_WORDS], axis=0)
    return {key: vector_of[key[0]] - reference for key in keys}
