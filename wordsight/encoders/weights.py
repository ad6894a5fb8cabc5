"""Finds a model's files, in a folder or on the Hugging Face hub, and names their revision."""

import hashlib
import json
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from wordsight.errors import BadInput, Unavailable
from wordsight.settings import Settings
from wordsight.turns import set_aside

PINNED = {
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "timm/vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "HuggingFaceTB/SmolVLM-256M-Instruct": "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "sentence-transformers/paraphrase-multilingual-mpnet-base-v2": "4328cf26390c98c5e3c738b4460a05b95f4911f5",
}
_SUFFIXES = (".safetensors", ".json", ".txt", ".model", ".jinja")
_OTHER_FORMATS = ["onnx/*", "openvino/*", "open_clip_*"]
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FOLDER_PREFIX = "folder-"


def revision(model: str, settings: Settings) -> str:
    """The hub commit that `model` stands for, or a digest of its folder."""
    if folder := _local_folder(model, settings):
        return _folder_revision(folder, settings.model_cache)
    if not _HUB_NAME.fullmatch(model):
        raise BadInput(f"model {model!r} is neither a folder nor a Hugging Face name of the form OWNER/NAME")
    return PINNED.get(model) or _first_seen_commit(model, settings.model_cache)


def model_folder(model: str, settings: Settings, at: str | None = None) -> Path:
    """The files of `model` at revision `at` (default: `revision`), downloaded if need be."""
    at = at or revision(model, settings)
    if not at.startswith(_FOLDER_PREFIX):
        return _with_safetensors(model, _snapshot(model, at))
    folder = _local_folder(model, settings)
    if folder is None or _folder_revision(folder, settings.model_cache) != at:
        raise BadInput(f"model {model!r}: its folder is missing here, or has changed since revision {at}")
    return _with_safetensors(model, folder)


def library(model: str, settings: Settings) -> str:
    """Whether `model` is one of "timm" or of "transformers", by its config.json."""
    if model.startswith("timm/"):
        return "timm"
    at = revision(model, settings)
    note = _note(settings.model_cache, f"library of {at}")
    if note.exists():
        return note.read_text()
    if folder := _local_folder(model, settings):
        path = folder / "config.json"
    else:
        from huggingface_hub import hf_hub_download

        with _hub(model):
            path = Path(hf_hub_download(model, "config.json", revision=at))
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise BadInput(f"model {model!r} has no readable config.json: {error}") from None
    return _remember(note, "transformers" if "model_type" in config and "architecture" not in config else "timm")


def announce(work: str) -> None:
    """Explain a wait that happens once."""
    print(f"wordsight: {work} (first use only)", file=sys.stderr, flush=True)


def _local_folder(model: str, settings: Settings) -> Path | None:
    places = [*([settings.models_dir / model] if settings.models_dir else []), Path(model).expanduser()]
    return next((place.resolve() for place in places if place.is_dir()), None)


def _with_safetensors(model: str, folder: Path) -> Path:
    pickled = [file for file in folder.rglob("pytorch_model*.bin") if not any(file.parent.glob("*.safetensors"))]
    if pickled or not any(folder.rglob("*.safetensors")):
        raise BadInput(f"model {model!r} lacks .safetensors weights, and no other format is read")
    return folder


@lru_cache(maxsize=64)
def _folder_revision(folder: Path, cache: Path) -> str:
    """A digest of the contents, so that copies agree. Files are read again only when their size or time changes."""
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.suffix in _SUFFIXES and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )
    if not files:
        raise BadInput(f"{folder} holds no model")
    state = [(str(file), file.stat().st_size, file.stat().st_ctime_ns) for file in files]
    note = _note(cache, repr(state))
    if not note.exists():
        digest = hashlib.sha256()
        for file in files:
            with file.open("rb") as stream:
                digest.update(file.relative_to(folder).as_posix().encode())
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return _remember(note, _FOLDER_PREFIX + digest.hexdigest()[:32])
    return note.read_text()


@lru_cache(maxsize=64)
def _first_seen_commit(model: str, cache: Path) -> str:
    """The hub is asked once, so that a later push to the model does not change extractor versions."""
    note = _note(cache, model)
    if note.exists():
        return note.read_text()
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    with _hub(model):
        config = try_to_load_from_cache(model, "config.json")
        if not isinstance(config, str):
            try:
                config = hf_hub_download(model, "config.json")
            except RemoteEntryNotFoundError:  # Static-embedding models may have none.
                config = hf_hub_download(model, "modules.json")
    return _remember(note, Path(config).parent.name)


def _note(cache: Path, key: str) -> Path:
    return cache / "revisions" / hashlib.sha256(os.fsencode(key)).hexdigest()


def _remember(note: Path, value: str) -> str:
    with suppress(OSError):  # A read-only cache only costs time.
        note.parent.mkdir(parents=True, exist_ok=True)
        draft = note.with_suffix(f".{os.urandom(4).hex()}")
        draft.write_text(value)
        draft.replace(note)
    return value


def _snapshot(model: str, commit: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    wanted = {
        "revision": commit,
        "allow_patterns": [f"*{suffix}" for suffix in _SUFFIXES],
        "ignore_patterns": _OTHER_FORMATS,
    }
    with _hub(model):
        with suppress(LocalEntryNotFoundError):
            folder = Path(snapshot_download(model, local_files_only=True, **wanted))
            if any(folder.rglob("*.safetensors")):
                return folder
        announce(f"downloading {model}")
        return Path(snapshot_download(model, **wanted))


@contextmanager
def _hub(model: str) -> Iterator[None]:
    """Keep the hub's client quiet, and turn its failures into ours."""
    import httpx2
    from huggingface_hub import constants
    from huggingface_hub.errors import EntryNotFoundError, HFValidationError, LocalEntryNotFoundError
    from huggingface_hub.utils import disable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    advice = f"To work without the hub, put its files in $WORDSIGHT_MODELS_DIR/{model}"
    try:
        with set_aside(), disable_progress_bars():
            yield
    except (OSError, ValueError, EntryNotFoundError, httpx2.HTTPError) as error:
        cause = error.__cause__ if isinstance(error, LocalEntryNotFoundError) and error.__cause__ else error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in (401, 403, 404) or isinstance(cause, HFValidationError):
            raise BadInput(f"model {model!r} is no folder, and the hub does not offer it. {advice}") from error
        reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
        raise Unavailable(f"cannot download model {model!r} ({reason}). {advice}") from error
