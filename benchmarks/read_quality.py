"""How many true words `read` gets, beside its recogniser and beside RapidOCR as it ships.

    python -m benchmarks.read_quality DATA [--model NAME]

The built-in coefficients were fitted with the ICDAR lists. After rerank_fit.py, in the same WORDSIGHT_HOME,
`--model without-icdar2015` is the fit that has not seen those photos.
"""

import argparse
import io
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.read_signs import KINDS, render, sign_text
from wordsight.formats.jsonl import read_jsonl
from wordsight.rerank.formats.cocotext_results import overlap
from wordsight.rerank.schemas import RerankItem
from wordsight_cli.local import LocalClient

SIGNS, LINES_A_SIGN = 100, 8
READERS = ("RapidOCR", "recognised", "read")


def rapidocr():
    """With its own defaults. Its models are named by path, so that it looks nothing up."""
    import rapidocr

    folder = Path(rapidocr.__file__).parent / "models"
    names = {"Det": "PP-OCRv6_det_small", "Cls": "ch_ppocr_mobile_v2.0_cls_mobile", "Rec": "PP-OCRv6_rec_small"}
    paths = {f"{part}.model_path": str(folder / f"{name}.onnx") for part, name in names.items()}
    return rapidocr.RapidOCR(params={"Global.log_level": "error", **paths})


def readings(client, peer, photo, **options):
    """For each reader, its words with their boxes. RapidOCR's words get the box of their line."""
    words, lines = client.read(photo, **options)["words"], peer(photo)
    found = {"read": [(w["text"], w["box"]) for w in words], "recognised": [(w["recognised"], w["box"]) for w in words]}
    pairs = zip(lines.txts, lines.boxes, strict=True) if lines.txts else ()
    boxed = [(text, [*corners.min(0), *(corners.max(0) - corners.min(0))]) for text, corners in pairs]
    return found | {"RapidOCR": [(word, box) for text, box in boxed for word in text.split()]}


def icdar(client, peer, data, model):
    """A true word counts if a word that overlaps it has the same a-z and 0-9, case folded."""
    truths, right = defaultdict(list), Counter()
    for _, item in read_jsonl(data / "scene-text" / "icdar2015.jsonl", RerankItem):
        truths[item.image].append(item)
    for image, items in truths.items():
        for reader, words in readings(client, peer, (data / "scene-text" / image).read_bytes(), model=model).items():
            plain = [(re.sub("[^a-z0-9]", "", text.lower()), box) for text, box in words]
            right[reader] += sum(any(t == item.truth and overlap(b, item.box) for t, b in plain) for item in items)
    return sum(map(len, truths.values())), right


def signs(client, peer, model):
    """A true word counts only if it is read exactly. The seed is not that of the lists that the fit saw."""
    rng, right = random.Random(1), defaultdict(Counter)
    for index in range(SIGNS):
        kind = KINDS[index % len(KINDS)]
        texts = [sign_text(kind, rng) for _ in range(LINES_A_SIGN * 40)]
        lang = texts[0][1]
        lines = [text for text, own in texts if own == lang][:LINES_A_SIGN]
        render(lines, rng, margin=400).save(photo := io.BytesIO(), "PNG")
        for reader, words in readings(client, peer, photo.getvalue(), model=model, lang=lang).items():
            right[kind][reader] += (Counter(lines) & Counter(text for text, _ in words)).total()
    return right


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds scene-text/")
    parser.add_argument("--model", default="default")
    arguments, peer = parser.parse_args(), rapidocr()

    def print_row(name, words, right):
        print(
            f"| {name} | {words:,} | " + " | ".join(f"{100 * right[r] / words:.1f}" for r in READERS) + " |", flush=True
        )

    print(f"| Photos | Words | {' | '.join(READERS)} |\n" + "|---" * 5 + "|")
    with LocalClient() as client:
        by_kind = signs(client, peer, arguments.model)
        for kind, right in by_kind.items():
            print_row(f"Signs: {kind}", SIGNS * LINES_A_SIGN // len(KINDS), right)
        print_row("Signs: all", SIGNS * LINES_A_SIGN, sum(by_kind.values(), Counter()))
        print_row("ICDAR 2015", *icdar(client, peer, arguments.data, arguments.model))


if __name__ == "__main__":
    main()
