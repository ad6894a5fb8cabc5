import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from wordsight.samples import SAMPLES
from wordsight_cli.connection import connect
from wordsight_cli.output import print_table
from wordsight_cli.waiting import run_job

COLLECTION = "demo"
CATALOGUE = """id,path,price
A1,astronaut.jpg,25
C1,cat.jpg,18
C2,cat-small.jpg,4
K1,coffee.png,7
R1,rocket.jpg,9
"""
LISTS = {
    "C1": {"car": 0.5, "cat": 0.4, "cal": 0.1},
    "R1": {"pocket": 0.5, "rocket": 0.4, "rocker": 0.1},
}
SIGN = "Fresh espresso and biscuits $2.50"
PAIRS = (
    ("A man is playing the guitar.", "Un hombre toca la guitarra."),
    ("A man is playing the guitar.", "Un uomo suona il flauto."),
    ("Un gato duerme en el sofá.", "Il gatto dorme sul divano."),
    ("A cat sleeps on the sofa.", "El cohete despegó al amanecer."),
)
FAQ = {
    "refund": "How do I get my money back?",
    "hours": "When are you open?",
    "delivery": "Do you deliver abroad?",
}
QUESTION = "¿Hacen envíos al extranjero?"


@click.command()
def command() -> None:
    """Take a tour on five sample photos and three texts, which are kept in collections named `demo`.

    The first run downloads about 2 GB of models, and prepares them for this processor.
    """
    tour: dict[str, Callable[[], None]] = {
        "A table of photos goes in, with its ids and prices, and their features are stored": _ingest,
        'Searching for "un gato" among the rows where price<10': _search,
        "Copies of one picture": _duplicates,
        "The stored words of coffee.png, on which we drew a sign with a scratch through it": _stored_words,
        "A recogniser's readings of a word, re-ranked by the photo around it": _rerank,
        "Sentences compared across English, Spanish and Italian": _compare,
        f'A stored FAQ is asked "{QUESTION}"': _ask,
    }
    for number, (title, show) in enumerate(tour.items(), 1):
        click.secho(f"\n{number}. {title}\n", bold=True)
        show()

    click.secho("\nNext\n", bold=True)
    program = "wordsight" if shutil.which("wordsight") else sys.argv[0]
    click.echo(f"{program} read PHOTO       read the words in a photo of your own")
    click.echo(f"{program} ingest FOLDER    store your photos and their features")
    click.echo(f"{program} serve            start the API and the dashboard; it prints a link to sign in")


def _write_photos(folder: Path) -> None:
    from PIL import Image, ImageDraw, ImageFont

    for name in ("astronaut.jpg", "cat.jpg", "rocket.jpg"):
        shutil.copy(SAMPLES / name, folder)
    with Image.open(SAMPLES / "cat.jpg") as photo:
        photo.reduce(2).save(folder / "cat-small.jpg")
    sign = Image.new("RGB", (420, 60), "ivory")
    pen = ImageDraw.Draw(sign)
    pen.text((210, 30), SIGN, "saddlebrown", ImageFont.load_default(24), anchor="mm")
    pen.line((0, 31, 320, 31), "ivory", width=2)
    with Image.open(SAMPLES / "coffee.jpg") as photo:
        photo.paste(sign, (90, 330))
        photo.save(folder / "coffee.png")


def _likeliest(scored: list[dict[str, Any]], field: str) -> str:
    return ", ".join(f"{entry[field]} {entry['score']:.2f}" for entry in scored[:2])


def _ingest() -> None:
    with tempfile.TemporaryDirectory() as folder:
        _write_photos(Path(folder))
        (table := Path(folder, "catalogue.csv")).write_text(CATALOGUE)
        params = {"collection": COLLECTION, "features": ["siglip2", "objects", "places", "text"], "source_name": "demo"}
        run_job("ingest", connect().ingest_inputs(table, folder, COLLECTION) | params, show=lambda _: None)
    rows = [line.split(",") for line in CATALOGUE.splitlines()[1:]]
    results = connect().features(["objects", "places"], ids=[row[0] for row in rows], collection=COLLECTION)
    labels = ([_likeliest(feature["value"], "label") for feature in result["features"].values()] for result in results)
    print_table(
        ["id", "photo", "price", "objects", "places"], [[*row, *own] for row, own in zip(rows, labels, strict=True)]
    )


def _search() -> None:
    hits = connect().search("un gato", collection=COLLECTION, where="price<10", limit=2)
    rows = [(f"{hit['score']:.2f}", hit["external_id"], hit["name"], hit["columns"]["price"]) for hit in hits]
    print_table(["score", "id", "photo", "price"], rows)


def _duplicates() -> None:
    groups = connect().duplicates(COLLECTION, where="id!=")
    rows = [
        (number, row["external_id"], row["name"], row["width"], row["height"])
        for number, group in enumerate(groups, 1)
        for row in group["rows"]
    ]
    print_table(["group", "id", "photo", "width", "height"], rows)


def _stored_words() -> None:
    (result,) = connect().features(["text"], ids=["K1"], collection=COLLECTION)
    words = result["features"]["text"]["value"]
    hits = connect().search(word="biscuits", collection=COLLECTION)
    rows = [
        ("recognised", " ".join(word["recognised"] for word in words)),
        ("stored", " ".join(word["text"] for word in words)),
        ("search --word biscuits", ", ".join(hit["name"] for hit in hits)),
    ]
    print_table(["the sign", SIGN], rows)


def _rerank() -> None:
    photos = [connect().row(COLLECTION, row_id) for row_id in LISTS]
    items = [
        {"image": photo["id"], "candidates": [{"text": text, "score": score} for text, score in readings.items()]}
        for photo, readings in zip(photos, LISTS.values(), strict=True)
    ]
    columns = [connect().rerank(items, model=model) for model in ("recogniser", "language", "default@built-in")]
    rows = [
        (photo["name"], *(_likeliest(result["candidates"], "text") for result in results))
        for photo, *results in zip(photos, *columns, strict=True)
    ]
    print_table(["photo", "recogniser", "with the language", "with the photo too"], rows)


def _compare() -> None:
    scores = (f"{result['score']:.2f}" for result in connect().similarity(PAIRS))
    print_table(["score", "first", "second"], [(score, *pair) for score, pair in zip(scores, PAIRS, strict=True)])


def _ask() -> None:
    connect().add_texts([{"id": row_id, "text": text} for row_id, text in FAQ.items()], COLLECTION)
    hits = connect().search_texts(QUESTION, COLLECTION)
    print_table(["score", "id", "text"], [(f"{hit['score']:.2f}", hit["external_id"], hit["text"]) for hit in hits])
