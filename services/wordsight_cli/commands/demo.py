import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from wordsight.samples import SAMPLES
from wordsight_cli.connection import connect, stage
from wordsight_cli.output import print_table
from wordsight_cli.waiting import run_job

PHOTOS = ("astronaut.jpg", "cat.jpg", "coffee.jpg", "rocket.jpg")
LISTS = {
    "cat.jpg": {"car": 0.5, "cat": 0.4, "cal": 0.1},
    "rocket.jpg": {"pocket": 0.5, "rocket": 0.4, "rocker": 0.1},
}
SIGN = "Fresh espresso and biscuits $2.50"
PAIRS = (
    ("A man is playing the guitar.", "Un hombre toca la guitarra."),
    ("A man is playing the guitar.", "Un uomo suona il flauto."),
    ("Un gato duerme en el sofá.", "Il gatto dorme sul divano."),
    ("A cat sleeps on the sofa.", "El cohete despegó al amanecer."),
)


@click.command()
def command() -> None:
    """Take a tour on four sample photos, which are kept in the collection `demo`.

    The first run downloads about 2 GB of models, and prepares them for this processor.
    """
    _heading("1. Photos go in, and their features are stored")
    ids = _ingest()
    _heading("2. A recogniser's readings of a word, re-ranked by the photo around it")
    _rerank(ids)
    _heading("3. Reading a sign that we draw on coffee.jpg, with a scratch through it")
    _read(SAMPLES / "coffee.jpg")
    _heading("4. Sentences compared across English, Spanish and Italian")
    scores = (f"{result['score']:.2f}" for result in connect().similarity(PAIRS))
    print_table(["score", "first", "second"], [(score, *pair) for score, pair in zip(scores, PAIRS, strict=True)])

    _heading("Next")
    program = "wordsight" if shutil.which("wordsight") else sys.argv[0]
    click.echo(f"{program} read PHOTO       read the words in a photo of your own")
    click.echo(f"{program} ingest FOLDER    store your photos and their features")
    click.echo(f"{program} serve            start the API and the dashboard; it prints a link to sign in")


def _heading(text: str) -> None:
    click.secho(f"\n{text}\n", bold=True)


def _ingest() -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        for name in PHOTOS:
            shutil.copy(SAMPLES / name, folder)
        params = {"source": stage(Path(folder)), "collection": "demo", "features": ["siglip2", "objects", "places"]}
        run_job("ingest", params, show=lambda _: None)
    stored = {image["name"]: image["id"] for image in connect().images("demo")}
    ids = {name: stored[name] for name in PHOTOS}

    def likeliest(feature: dict[str, Any]) -> str:
        return ", ".join(f"{label['label']} {label['score']:.2f}" for label in feature["value"][:2])

    results = connect().features(["objects", "places"], images=ids.values())
    rows = [(name, *map(likeliest, own["features"].values())) for name, own in zip(ids, results, strict=True)]
    print_table(["photo", "objects", "places"], rows)
    return ids


def _rerank(ids: dict[str, str]) -> None:
    items = [
        {"image": ids[name], "candidates": [{"text": text, "score": score} for text, score in readings.items()]}
        for name, readings in LISTS.items()
    ]
    columns = [connect().rerank(items, model=model) for model in ("recogniser", "language", "default@built-in")]
    rows = [
        (name, *(", ".join(f"{own['text']} {own['score']:.2f}" for own in r["candidates"][:2]) for r in results))
        for name, *results in zip(LISTS, *columns, strict=True)
    ]
    print_table(["photo", "recogniser", "with the language", "with the photo too"], rows)


def _read(path: Path) -> None:
    import io

    from PIL import Image, ImageDraw, ImageFont

    sign = Image.new("RGB", (420, 60), "ivory")
    pen = ImageDraw.Draw(sign)
    pen.text((210, 30), SIGN, "saddlebrown", ImageFont.load_default(24), anchor="mm")
    pen.line((0, 31, 320, 31), "ivory", width=2)
    with Image.open(path) as photo:
        photo.paste(sign, (90, 330))
        photo.save(data := io.BytesIO(), "PNG")
    words = connect().read(data.getvalue())["words"]
    rows = [
        (label, " ".join(word[field] for word in words))
        for label, field in (("recognised", "recognised"), ("re-ranked", "text"))
    ]
    print_table(["the sign", SIGN], rows)
