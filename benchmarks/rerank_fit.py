"""Refit the built-in re-ranking coefficients, and measure them on each scene-text set left out of the fit in turn.

    python -m benchmarks.rerank_fit DATA [--write]

It works in the store at WORDSIGHT_HOME, where photos' features, word vectors and rendered lists are kept for next time.
"""

import argparse
import json
import random
import string
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.read_signs import KINDS, render, sign_text
from wordsight.formats.jsonl import read_jsonl
from wordsight.reading.recognisers import paddle
from wordsight.rerank.methods import built_in
from wordsight.rerank.methods.combined import Combined
from wordsight.rerank.methods.context import case_of
from wordsight.rerank.methods.fitting import LabelledList, fit_readings, fit_scene
from wordsight.rerank.methods.language import FEATURES, OF_SHAPES, language
from wordsight.rerank.methods.readings import Lexicon, expand
from wordsight.rerank.provider import StoreContextProvider
from wordsight.rerank.schemas import RerankItem, Scene
from wordsight.rerank.trained import save_reranker
from wordsight.settings import load_settings
from wordsight_cli.local import LocalClient

SETS = ("svt", "icdar2015", "cocotext")
RENDERED, RENDERED_WEIGHT = 6000, 0.05
NEAR_MISS_WEIGHT = 0.2
STRENGTH = 1.0


def rendered_lists(scenes, cache):
    """What the recogniser makes of worn signs: the scenes' words by turns with prices, codes, mixed case, accents."""
    if not cache.exists():
        rng, lines, recogniser = random.Random(0), [], paddle.load("en", load_settings())
        words = [
            word for scene in scenes for word in scene.words if len(word) > 1 and " " not in word and "&#" not in word
        ]
        for index in range(RENDERED):
            text, lang = (rng.choice(words), "en") if index % 2 else sign_text(KINDS[index // 2 % len(KINDS)], rng)
            lattice, _ = recogniser.lattice(np.asarray(render([text], rng, margin=10))[:, :, ::-1].copy())
            readings = expand(lattice, Lexicon())
            scored = zip(readings.texts, np.exp(readings.log_scores).tolist(), strict=True)
            candidates = [{"text": own, "score": score} for own, score in scored]
            lines.append(json.dumps({"candidates": candidates, "lang": lang, "truth": text}))
        cache.write_text("\n".join(lines))
    return [item for _, item in read_jsonl(cache, RerankItem)]


def near_miss_lists(scenes):
    """A word of each scene, tied with real words one letter away. Few real lists pit two words against each other."""
    rng, english, items = random.Random(0), language("en"), []
    for scene in scenes:
        words = [word.lower() for word in scene.words if word.isalpha() and len(word) > 2]
        if not scene.context or not (words := [word for word in words if english.zipf(word) > 3]):
            continue
        word = rng.choice(words)
        edits = {
            word[:at] + letter + word[at + skip :]
            for at in range(len(word) + 1)
            for letter in ("", *string.ascii_lowercase)
            for skip in (0, 1)
        }
        if rivals := sorted(edit for edit in edits - {word} if len(edit) > 2 and english.zipf(edit) > 3):
            texts = [word, *rng.sample(rivals, min(2, len(rivals)))]
            items.append(
                RerankItem(candidates=[{"text": t, "score": 0.3} for t in texts], context=scene.context, truth=word)
            )
    return items


def labelled(items, weight=1.0):
    return [LabelledList(case_of(item, "en", Lexicon()), item.truth, weight) for item in items]


def fit(real, rendered, near_misses, provider):
    model = fit_readings(Combined({"score": 1.0}), real + rendered, ("score", *FEATURES), STRENGTH)
    # The real lists hold no prices and few numbers, so here the rendered ones count in full.
    in_full = [replace(own, weight=1.0) for own in rendered]
    model = fit_readings(model, real + in_full, (*OF_SHAPES, "stays_number"), STRENGTH)
    # The same lists without their scores say what a rank is worth.
    ranked = [RerankItem(candidates=own.case.readings.texts, truth=own.truth) for own in real]
    model = fit_readings(model, labelled(ranked), ("rank", "first"), STRENGTH)
    # A user's lexicon, which holds half of the true words.
    truths = sorted({own.truth for own in real})
    lexicon = Lexicon(random.Random(0).sample(truths, len(truths) // 2))
    model = fit_readings(model, real, ("listed",), STRENGTH, lexicon)
    return fit_scene(model, real + near_misses, ("related", "photo"), STRENGTH, provider)


def with_stored_images(client, path):
    """A set's lists, with each photo's id in place of its path."""
    items = [item for _, item in read_jsonl(path, RerankItem)]
    ids = {image: client.add_image(path.parent / image) for image in {item.image for item in items}}
    return [item.model_copy(update={"image": ids[item.image]}) for item in items]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds scene-text/ and rerank/")
    parser.add_argument(
        "--write", action="store_true", help="replace the built-in coefficients with the fit to all sets"
    )
    arguments = parser.parse_args()
    with LocalClient() as client:
        home, provider = client.store.settings.home, StoreContextProvider(client.store)
        scenes = [scene for _, scene in read_jsonl(arguments.data / "rerank" / "cocotext-scenes.jsonl", Scene)]
        rendered = labelled(rendered_lists(scenes, home / "rendered-lists.jsonl"), RENDERED_WEIGHT)
        near_misses = labelled(near_miss_lists(scenes), NEAR_MISS_WEIGHT)
        sets = {name: with_stored_images(client, arguments.data / "scene-text" / f"{name}.jsonl") for name in SETS}

        totals = {}
        print("| Left out | Model | Words | Top-1 | Gain | Fixed | Broken | Calibration error |\n" + "|---" * 8 + "|")
        for name, items in sets.items():
            model = fit(labelled(i for own in SETS if own != name for i in sets[own]), rendered, near_misses, provider)
            names = {
                save_reranker(client.store, f"without-{name}", model, {}).reference: "default",
                save_reranker(
                    client.store, f"language-without-{name}", model.without_scene(), {}
                ).reference: "language",
            }
            (path := home / f"{name}.jsonl").write_text("\n".join(item.model_dump_json() for item in items))
            job = client.run("evaluate", {"task": "rerank", "files": [str(path)], "models": list(names)})
            for row in job["result"]["results"]:
                label = names.get(row["model"], row["model"]) + ", shuffled context" * row["shuffled"]
                if label != "language, shuffled context":
                    counts = np.array(
                        [row["words"], round(row["full"] * row["words"] / 100), row["fixed"], row["broken"]]
                    )
                    totals[label] = totals.get(label, 0) + counts
                    print_row(name, label, counts, f"{row['calibration_error']:.1f}")
        for label, counts in totals.items():
            print_row("each in turn", label, counts, "")

        model = fit(labelled(item for items in sets.values() for item in items), rendered, near_misses, provider)
        print(model.coefficients)
        if arguments.write:
            mean_photo = [round(value, 4) for value in model.mean_photo.tolist()]
            fields = {
                "coefficients": model.coefficients,
                "siglip_revision": provider.siglip_revision,
                "mean_photo": mean_photo,
            }
            lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items())
            built_in.PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def print_row(name, label, counts, calibration):
    words, right, fixed, broken = counts
    gain = 100 * (fixed - broken) / words
    cells = name, label, f"{words:,}", f"{100 * right / words:.1f}", f"{gain:+.2f}", fixed, broken, calibration
    print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()
