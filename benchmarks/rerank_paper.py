"""The paper's Table 1 on its own lists, cross-validated by image through the training and evaluation jobs.

    python -m benchmarks.rerank_paper DATA

It trains its models in the store at WORDSIGHT_HOME, and uses again the two FDCLSTMs that it finds there. They learn
from the scenes alone, which share no image with the lists.
"""

import argparse
import random
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from wordsight.formats.jsonl import read_jsonl
from wordsight.formats.words import read_words
from wordsight.rerank.methods.metrics import shuffled_owners
from wordsight.rerank.methods.text import fold
from wordsight.rerank.report import SWEEP, FileWords, outcomes_of, report
from wordsight.rerank.schemas import RerankItem
from wordsight_cli.local import LocalClient

UNTRAINED = ("unigram", "belief-revision", "belief-revision-caption", "default")
FOLDS = 10


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds rerank/")
    arguments = parser.parse_args()
    folder = arguments.data.resolve() / "rerank"
    items = [item for _, item in read_jsonl(folder / "cocotext-paper.jsonl", RerankItem)]
    scenes = [str(folder / "cocotext-scenes.jsonl")]
    turns = random.Random(0).sample(range(len(items)), len(items))  # Each list is of another image.
    donors = shuffled_owners([item.id for item in items])
    shuffled = [item.model_copy(update={"context": items[at].context}) for item, at in zip(items, donors, strict=True)]
    results, everything = defaultdict(dict), range(len(items))

    with LocalClient() as client:

        def score(label, model, chosen, *, control=True):
            for is_control, lists in ((False, items), (True, shuffled))[: 1 + control]:
                found = client.rerank((lists[at].model_dump(exclude={"truth"}) for at in chosen), model=model)
                results[label, is_control] |= {at: own["candidates"] for at, own in zip(chosen, found, strict=True)}

        def train(kind, name, files, **params):
            started = time.process_time()
            result = client.run(kind, {"files": files, "name": name, **params})["result"]
            print(f"{name}: {time.process_time() - started:.0f} CPU seconds. {result['notes'][0]}", flush=True)
            return name

        def cross_validate(label, **params):
            for number in range(FOLDS):
                path = client.store.settings.home / f"fold-{number}.jsonl"
                fitted = (item for item, turn in zip(items, turns, strict=True) if turn % FOLDS != number)
                path.write_text("\n".join(item.model_dump_json() for item in fitted))
                model = train("train-reranker", path.stem, [str(path)], scenes=scenes, **params)
                score(label, model, [at for at in everything if turns[at] % FOLDS == number])

        score("recogniser", "recogniser", everything, control=False)
        for name in UNTRAINED:
            score(name, f"{name}@built-in", everything, control=name != "unigram")
        trained = {model["name"] for model in client.models()}
        for name, attention in (("FDCLSTM", False), ("FDCLSTM_AT", True)):
            if name not in trained:
                train("train-relatedness", name, scenes, attention=attention)
            for suffix in ("", "+lexicon"):
                score(name + suffix, name + suffix, everything)
        cross_validate("train reranker")
        cross_validate("train reranker, with FDCLSTM_AT", relatedness="FDCLSTM_AT")

    dictionary = {fold(word) for word in read_words(folder / "lexicon-90k.txt")}
    words = FileWords("", [item.id for item in items], np.array([fold(item.truth) in dictionary for item in items]))
    before = [[candidate.text for candidate in item.candidates] for item in items]
    outcomes = {
        row: [outcomes_of((item, found[at], before[at]) for at, item in enumerate(items))]
        for row, found in results.items()
    }
    rows = {(row["model"], row["shuffled"]): row for row in report([words], outcomes, seed=0)["results"]}
    print(
        "| Model | full | dict | list | MRR | Gain (95% interval) | Fixed | Broken | Best k | Shuffled |\n"
        + "|---" * 10
        + "|"
    )
    for (name, is_control), row in rows.items():
        if not is_control:
            cells = [name, *(f"{row[measure]:.1f}" for measure in ("full", "dict", "list", "mrr"))]
            cells += [
                "{:+.2f} ({:+.1f} to {:+.1f})".format(row["gain"], *row["gain_interval"]),
                row["fixed"],
                row["broken"],
            ]
            cells += [f"{SWEEP[np.argmax(row['full_by_k'])]}: {max(row['full_by_k']):.1f}"]
            cells += [f"{rows[name, True]['full']:.1f}" if (name, True) in rows else ""]
            print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()
