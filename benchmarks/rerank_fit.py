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

from benchmarks.read_signs import sign_text
from benchmarks.rerank_lines import cached, photo_lines, rendered_list, rendered_phrases
from wordsight.formats.jsonl import read_jsonl
from wordsight.rerank.methods import built_in, paper
from wordsight.rerank.methods.combined import Combined
from wordsight.rerank.methods.context import case_of
from wordsight.rerank.methods.fitting import LabelledList, fit_readings, fit_scene
from wordsight.rerank.methods.language import FEATURES, OF_SHAPES, language
from wordsight.rerank.methods.readings import Lexicon
from wordsight.rerank.methods.scoring import ranked
from wordsight.rerank.methods.text import letters
from wordsight.rerank.provider import StoreContextProvider
from wordsight.rerank.schemas import RerankItem, Scene
from wordsight.rerank.trained import save_reranker
from wordsight_cli.local import LocalClient

SETS = ("svt", "icdar2015", "cocotext")
KINDS = ("price", "code", "mixed case", "accented")
RENDERED, PHRASES, RENDERED_WEIGHT = 6000, 3000, 0.05
NEAR_MISS_WEIGHT = 0.2
STRENGTH = 1.0


def rendered_words(scenes):
    """The scenes' words by turns with prices, codes, mixed case and accents."""
    rng = random.Random(0)
    words = [word for scene in scenes for word in scene.words if len(word) > 1 and " " not in word and "&#" not in word]
    for index in range(RENDERED):
        text, lang = (rng.choice(words), "en") if index % 2 else sign_text(KINDS[index // 2 % len(KINDS)], rng)
        yield rendered_list(text, lang, rng)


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


def fit(real, rendered, phrases, near_misses, provider):
    model = fit_readings(Combined({"score": 1.0}), real + rendered, ("score", *FEATURES), STRENGTH)
    # The real lists hold no prices and few numbers, so here the rendered ones count in full.
    in_full = [replace(entry, weight=1.0) for entry in rendered]
    model = fit_readings(model, real + in_full, (*OF_SHAPES, "stays_number"), STRENGTH)
    # Nor do they hold spaces. Lines set only these two coefficients, so single words score as if there were no lines.
    model = replace(model, coefficients=model.coefficients | {"spacing": 0.0})
    model = fit_readings(model, in_full + phrases, ("spacing", "word_count"), STRENGTH)
    # The same lists without their scores say what a rank is worth.
    unscored = [RerankItem(candidates=entry.case.readings.texts, truth=entry.truth) for entry in real]
    model = fit_readings(model, labelled(unscored), ("rank", "first"), STRENGTH)
    # A user's lexicon, which holds half of the true words.
    truths = sorted({entry.truth for entry in real})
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
    data = arguments.data
    with LocalClient() as client:
        home, provider = client.store.settings.home, StoreContextProvider(client.store)
        scenes = [scene for _, scene in read_jsonl(data / "rerank" / "cocotext-scenes.jsonl", Scene)]
        rendered = labelled(cached(home / "rendered-lists.jsonl", lambda: rendered_words(scenes)), RENDERED_WEIGHT)
        phrases = labelled(cached(home / "rendered-phrases.jsonl", lambda: rendered_phrases(data, scenes, PHRASES, 0)))
        near_misses = labelled(near_miss_lists(scenes), NEAR_MISS_WEIGHT)
        sets = {name: with_stored_images(client, data / "scene-text" / f"{name}.jsonl") for name in SETS}

        totals, without = {}, {}
        print("| Left out | Model | Words | Top-1 | Gain | Fixed | Broken | Calibration error |\n" + "|---" * 8 + "|")
        for name, items in sets.items():
            model = fit(
                labelled(i for entry in SETS if entry != name for i in sets[entry]),
                rendered,
                phrases,
                near_misses,
                provider,
            )
            without[name] = model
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

        model = fit(
            labelled(item for items in sets.values() for item in items), rendered, phrases, near_misses, provider
        )
        print(model.coefficients)
        unseen = {
            "ICDAR 2015": cached(home / "photo-lines.jsonl", lambda: photo_lines(data)),
            "Rendered": cached(home / "test-phrases.jsonl", lambda: rendered_phrases(data, scenes, 1000, 1)),
        }
        print_lines(unseen, without["icdar2015"].without_scene(), provider)
        if arguments.write:
            mean_photo = [round(value, 4) for value in model.mean_photo.tolist()]
            fields = {
                "coefficients": model.coefficients,
                "siglip_revision": provider.siglip_revision,
                "mean_photo": mean_photo,
            }
            lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items())
            built_in.PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def print_lines(sets, model, provider):
    """A line is right if its letters, digits and spaces are. The mean over a line's words is 0.1.0's method."""
    by_mean = replace(model, coefficients={k: v for k, v in model.coefficients.items() if k != "spacing"})
    print("| Lines | Model | Count | Top-1 | Gain | Fixed | Broken | |\n" + "|---" * 8 + "|")
    for name, items in sets.items():
        cases, before = [entry.case for entry in labelled(items)], None
        for label, score in (("recogniser", paper.recogniser), ("mean", by_mean.score), ("language", model.score)):
            found = zip(cases, score(cases, Lexicon(), provider), strict=True)
            best = [ranked(case, signals, explain=False)[0]["text"] for case, signals in found]
            right = np.array([letters(text) == letters(item.truth) for text, item in zip(best, items, strict=True)])
            before = right if before is None else before
            print_row(name, label, (len(right), right.sum(), (right & ~before).sum(), (~right & before).sum()), "")


def print_row(name, label, counts, calibration):
    words, right, fixed, broken = counts
    gain = 100 * (fixed - broken) / words
    cells = name, label, f"{words:,}", f"{100 * right / words:.1f}", f"{gain:+.2f}", fixed, broken, calibration
    print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()
