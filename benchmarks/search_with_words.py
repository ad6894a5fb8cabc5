"""What counting stored words does to a plain search: for words that photos show, and for captions of scenes.

    python -m benchmarks.search_with_words DATA [--photos 40]

It ingests that many ICDAR 2015 photos and as many COCO ones into the store at WORDSIGHT_HOME. Use an empty one.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from wordsight.images import service
from wordsight.images.schemas import SearchRequest
from wordsight.inference.operations import in_process
from wordsight.reading.stored import search
from wordsight_cli.local import LocalClient


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds scene-text/ and coco/")
    parser.add_argument("--photos", type=int, default=40)
    arguments = parser.parse_args()
    data, words, captions = arguments.data, defaultdict(set), {}
    coco = json.loads(next((data / "coco").rglob("captions*.json")).read_text())
    first_caption = {entry["image_id"]: entry["caption"] for entry in reversed(coco["annotations"])}
    with LocalClient() as client:
        for photo in sorted((data / "scene-text" / "icdar2015").iterdir())[: arguments.photos]:
            image = client.add_image(photo, features=["text", "siglip2"])
            truth = data / "scene-text" / "icdar2015-truth" / f"gt_{photo.stem}.txt"
            for word in (row.split(",", 8)[-1].lower() for row in truth.read_text("utf-8-sig").splitlines()):
                if word.isalpha() and len(word) > 3:
                    words[word].add(image)
        for entry in coco["images"][: arguments.photos]:
            image = client.add_image(next((data / "coco").rglob(entry["file_name"])), features=["text", "siglip2"])
            captions[first_caption[entry["id"]]] = {image}

        print("| Queries | Count | Search | First | In the first five |\n|---|---|---|---|---|")
        for name, queries in {"A word that a photo shows": words, "A photo's caption": captions}.items():
            for label, module in {"cosine": service, "with words": search}.items():
                right = []
                for text, images in queries.items():
                    found = module.search(client.store, in_process(client.store), SearchRequest(text=text, limit=5))
                    right.append([hit["id"] in images for hit in found["results"]])
                first, within = (100 * sum(any(hits[:k]) for hits in right) / len(right) for k in (1, 5))
                print(f"| {name} | {len(right)} | {label} | {first:.0f} | {within:.0f} |")


if __name__ == "__main__":
    main()
