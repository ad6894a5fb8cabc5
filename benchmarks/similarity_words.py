"""The word-level results: the paper's Table 3, the largest cluster, and the translation matrix.

    python -m benchmarks.similarity_words DATA [--spacy FOLDER]

It works in the store at WORDSIGHT_HOME, which should hold no imported vectors, and grounds with
WORDSIGHT_WORD_EXTRACTOR. With --spacy it measures the translation matrix instead. FOLDER is searched for spaCy's
en_core_web_md, es_core_news_md and it_core_news_md, whose vectors were trained apart from each other.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import msgpack
import numpy as np

from wordsight.formats.words import read_dictionary
from wordsight.similarity.methods.paper import MODELS
from wordsight_cli.local import LocalClient

LANGS = ("en", "es", "it")


def table(client, files, models):
    columns = []
    for lang, file in files.items():
        params = {"task": "similarity", "files": [file], "models": models, "langs": ["en", lang]}
        columns.append(client.run("evaluate", params)["result"]["results"])
    print("| Model | " + " | ".join(f"en-{lang}" for lang in files) + " |\n" + "|---" * (len(files) + 1) + "|")
    for row in zip(*columns, strict=True):
        print(f"| `{row[0]['model']}` | " + " | ".join(f"{result['pearson']:.1f}" for result in row) + " |", flush=True)


def ground(client, files, **options):
    for lang, file in files.items():
        job = client.run("ground", {"file": file, "langs": ["en", lang], "source": "collection:photos", **options})
    print("\n" + "; ".join(job["result"]["notes"]))


def spacy_key(text):
    """MurmurHash64A with seed 1, by which spaCy names a string."""
    data, mask, factor = text.encode(), 2**64 - 1, 0xC6A4A7935BD1E995
    value = (1 ^ len(data) * factor) & mask
    for start in range(0, len(data), 8):
        block = int.from_bytes(data[start : start + 8], "little")
        if start + 8 <= len(data):
            block = block * factor & mask
            block = (block ^ block >> 47) * factor & mask
        value = (value ^ block) * factor & mask
    value = (value ^ value >> 47) * factor & mask
    return value ^ value >> 47


def export_spacy(vocab, path):
    """Only the word that owns each vector: these models lend their 20,000 vectors to rarer words too."""
    names = {spacy_key(text): text for text in json.loads((vocab / "strings.json").read_bytes())}
    owners = {}
    for key, row in msgpack.unpackb((vocab / "key2row").read_bytes(), strict_map_key=False).items():
        owners.setdefault(row, names.get(key, ""))
    vectors = np.load(vocab / "vectors")
    with path.open("w", encoding="utf-8") as file:
        for row, word in sorted(owners.items()):
            if word.isalpha():
                print(word, *vectors[row], file=file)


def through_english(data, part, path):
    """An Italian to Spanish dictionary, of the words that translate the same English word."""
    spanish = defaultdict(list)
    for english, word in read_dictionary(data / f"dictionaries/en-es.{part}.tsv"):
        spanish[english].append(word)
    italian = read_dictionary(data / f"dictionaries/en-it.{part}.tsv")
    path.write_text("".join(f"{word}\t{other}\n" for english, word in italian for other in spanish[english]), "utf-8")
    return path


def translation(client, data, spacy, folder):
    for lang in LANGS:
        export_spacy(next(spacy.rglob(f"{lang}_core_*_md-*/vocab")), path := folder / f"{lang}.txt")
        print(client.run("import-vectors", {"file": str(path), "lang": lang})["result"]["notes"][0])
    parts = ("train", "test")
    dictionaries = {("it", "es"): [through_english(data, part, folder / f"{part}.tsv") for part in parts]}
    dictionaries |= {
        ("en", lang): [data / f"dictionaries/en-{lang}.{part}.tsv" for part in parts] for lang in LANGS[1:]
    }
    for langs, (train, test) in dictionaries.items():
        result = client.run("align-vectors", {"dictionary": str(train), "test": str(test), "langs": langs})["result"]
        print({name: result[name] for name in ("from", "into", "pairs", "tested", "precision")})
    for lang in LANGS:
        client.run("import-vectors", {"lang": lang, "remove": True})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("--spacy", type=Path)
    arguments = parser.parse_args()
    files = {lang: str(arguments.data / f"sts/msrvid-test.en-{lang}.tsv") for lang in LANGS}
    with LocalClient() as client:
        if arguments.spacy:
            with tempfile.TemporaryDirectory() as folder:
                translation(client, arguments.data, arguments.spacy, Path(folder))
            return
        client.run(
            "ingest", {"source": str(arguments.data / "photos"), "collection": "photos", "features": ["siglip2"]}
        )
        ground(client, files, largest_cluster=True)
        table(client, files, ["vis-oa-avg-max", "vis-agg-sim-avg", "lf-sent", "lf-sent-id"])
        ground(client, files)
        table(client, files, list(MODELS))


if __name__ == "__main__":
    main()
