"""What re-ranking does to RapidOCR's own results on the ICDAR 2015 photos.

python -m benchmarks.rerank_engines DATA [--model NAME]
"""

import argparse
from collections import Counter
from pathlib import Path

from rapidocr import RapidOCR

import wordsight
from wordsight.rerank.methods.text import letters


def words(texts):
    return Counter(word for text in texts for word in letters(text).split() if len(word) > 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds scene-text/")
    parser.add_argument("--model", default="language")
    parser.add_argument("--every", type=int, default=1, help="take every nth photo")
    arguments = parser.parse_args()
    engine, folder, counts = RapidOCR(), arguments.data / "scene-text", Counter()
    with wordsight.open() as client:
        for photo in sorted((folder / "icdar2015").iterdir())[:: arguments.every]:
            rows = (folder / "icdar2015-truth" / f"gt_{photo.stem}.txt").read_text("utf-8-sig").splitlines()
            truth = words(row.split(",", 8)[-1] for row in rows)
            lines = client.rerank_ocr(engine(photo), photo, model=arguments.model)
            before, after = (words(line[field] for line in lines) & truth for field in ("recognised", "text"))
            found = {"true words": truth, "before": before, "after": after}
            found |= {"fixed": after - before, "broken": before - after}
            counts.update({name: found[name].total() for name in found} | {"photos": 1})
    print(dict(counts))


if __name__ == "__main__":
    main()
