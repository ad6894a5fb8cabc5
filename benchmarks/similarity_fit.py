"""Refit the built-in similarity coefficients, and show what each signal adds.

    python -m benchmarks.similarity_fit DATA [--write]

It fits on the STS Benchmark's training pairs, less any that are in MSRvid's test set or the dev set. The second
sentence is in English, Spanish, Italian and German in turn. The ablation leaves each genre out of the fit in turn.
"""

import argparse
import json
from pathlib import Path

import numpy as np

from wordsight.formats.pairs import read_pairs
from wordsight.settings import load_settings
from wordsight.similarity.methods import blend, recipes
from wordsight.similarity.methods.correlation import pearson, spearman
from wordsight.similarity.scorers.sentence_level import SignalSet, in_parts
from wordsight.store.store import open_store

LANGS = ("en", "es", "it", "de")
GENRE_ENDS = (1000, 2000, 2450, 3550)
"""Rows where video captions, image captions, forums and news end. Headlines follow."""
LEFT_OUT = ("small alignment", "small unaligned")
"""They add nothing, as the ablation shows."""
EVERY = {"default": 1, "accurate": 3}
"""`accurate` is fitted on every third pair, as it is slow and has few coefficients."""


def training_pairs(folder, every):
    files = {lang: list(read_pairs(folder / f"stsb-train.en-{lang}.tsv", scored=True)) for lang in LANGS}

    def pairs_of(name):
        return {frozenset(pair[:2]) for pair in read_pairs(folder / f"{name}.en-en.tsv")}

    tested, dev = pairs_of("msrvid-test"), pairs_of("stsb-dev")
    rows = [row for row, pair in enumerate(files["en"]) if frozenset(pair[:2]) not in tested][::every]
    turns = [(row, LANGS[at % 4]) for at, row in enumerate(rows) if frozenset(files["en"][row][:2]) not in dev]
    return [files[lang][row] for row, lang in turns], np.digitize([row for row, _ in turns], GENRE_ENDS)


def measure(store, name, pairs):
    """Every signal that the model could use, its encoder's plain cosine, and the encoders' scales."""
    views = [view.model_copy(update={"scale": None}) for view in recipes.built_in(name, store.settings).views]
    signals, parts = SignalSet(store, views, visual=name == "accurate"), []
    for part in in_parts([pair[:2] for pair in pairs]):
        encodings = signals.encode(part)
        read = encodings[views[0].revision]
        plain = np.array([1 - read[first].vector @ read[second].vector for first, second in part]).clip(0)
        parts.append(signals.distances(part, encodings) | {"plain": plain})
    distances = {signal: np.concatenate([part[signal] for part in parts]) for signal in parts[0]}
    scales = {view.revision: np.round(view.scale, 4).tolist() for view in signals.views}
    return distances, distances.pop("plain"), scales


def held_out_scores(distances, gold, genres):
    scores = np.empty(len(gold))
    for genre in np.unique(genres):
        own = genres == genre
        fitted = blend.fit({name: values[~own] for name, values in distances.items()}, gold[~own])
        scores[own] = fitted.scores({name: values[own] for name, values in distances.items()})
    return scores


def ablate(distances, spare, plain, gold, genres):
    def without(*names):
        return {name: values for name, values in distances.items() if name not in names}

    variants = {"all signals": distances, "cosine not weighed by length": distances | {"cosine": plain}}
    variants |= {f"without {name}": without(name) for name in distances}
    variants["without alignment or unaligned"] = without(*(name for name in distances if "align" in name))
    variants |= {f"with {name} too": distances | {name: values} for name, values in spare.items()}
    rows = {"the encoder's cosine": -plain} | {
        label: held_out_scores(own, gold, genres) for label, own in variants.items()
    }
    print("| SignalSet | Pearson | Spearman | Pearson on video captions |\n|---|---|---|---|")
    for label, scores in rows.items():
        figures = pearson(scores, gold), spearman(scores, gold), pearson(scores[genres == 0], gold[genres == 0])
        print(f"| {label} | " + " | ".join(f"{100 * figure:.2f}" for figure in figures) + " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the shipped coefficients")
    arguments = parser.parse_args()
    store, fitted = open_store(load_settings()), {"scales": {}}
    for name, every in EVERY.items():
        pairs, genres = training_pairs(arguments.data / "sts", every)
        gold = np.array([pair.score for pair in pairs]) / 5
        distances, plain, scales = measure(store, name, pairs)
        spare = {signal: distances.pop(signal) for signal in LEFT_OUT if signal in distances}
        fitted["scales"] |= scales
        print(f"\n{name}, {len(pairs):,} pairs")
        ablate(distances, spare, plain, gold, genres)
        fitted[name] = blend.fit(distances, gold)._asdict()
        print(fitted[name])
    if arguments.write:
        recipes.COEFFICIENTS.write_text(json.dumps(fitted, indent=2) + "\n")


if __name__ == "__main__":
    main()
