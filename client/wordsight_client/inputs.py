"""What people hold, as what the routes take. Data frames and tensors are known by their methods, not imported."""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from wordsight_client.errors import BadInput

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

ImageSource: TypeAlias = "bytes | str | os.PathLike[str] | io.IOBase | Image | ArrayLike"


def several(values: Any) -> Iterable[Any]:
    """Texts, names or records. One alone is a list of one, and a data frame gives its rows as records."""
    if isinstance(values, str | Mapping):
        return [values]
    if hasattr(values, "columns"):
        names = _column_names(values)
        return (
            dict(zip(names, row, strict=True)) for row in zip(*(several(values[name]) for name in names), strict=True)
        )
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            return several(getattr(values, method)())
    if isinstance(values, bytes) or not isinstance(values, Iterable):
        raise BadInput(f"Give a list, not {type(values).__name__}.")
    return values


def text_list(texts: Any) -> Iterable[Any]:
    """Also a data frame's only column."""
    if hasattr(texts, "columns"):
        if len(names := _column_names(texts)) != 1:
            raise BadInput(f"Choose the column of texts, as in frame[NAME]; this table has {names}.")
        texts = texts[names[0]]
    return several(texts)


def pair_list(pairs: Any) -> Iterable[Any]:
    """From rows, one pair alone, or a data frame with two columns or with `sentence1` and `sentence2`."""
    if hasattr(pairs, "columns"):
        names = _column_names(pairs)
        if len(names) != 2 and not {"sentence1", "sentence2"} <= set(names):
            raise BadInput(f"Choose the two columns to compare, as in frame[[A, B]]; this table has {names}.")
        first, second = names if len(names) == 2 else ("sentence1", "sentence2")
        return zip(several(pairs[first]), several(pairs[second]), strict=True)
    rows = several(pairs)
    is_one = isinstance(rows, list | tuple) and len(rows) == 2 and all(isinstance(text, str) for text in rows)
    return [rows] if is_one else rows


def text_row(row: Any, column: str | None, id_column: str | None) -> dict[str, Any]:
    """A text to store, from a string or a record. A row as Wordsight gives it is taken back too."""
    if not isinstance(row, Mapping):
        return {"text": row}
    if not column and not id_column and "columns" in row and row.keys() <= {"external_id", "text", "columns", "score"}:
        return {name: value for name, value in row.items() if name != "score"}
    for name, argument in [(column or "text", "column"), (id_column, "id_column")]:
        if name and name not in row:
            raise BadInput(f"No column is named {name!r}. Give {argument}= one of {list(row)}.")
    columns = dict(row)
    external_id = row[id_column] if id_column else columns.pop("id", None)
    return {"external_id": external_id, "text": columns.pop(column or "text"), "columns": columns}


def _column_names(frame: Any) -> list[Any]:
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def plain(value: Any) -> Any:
    """A value that JSON has no form for, as one that it has."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # An empty cell in pandas.
        return None
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else list(several(value))


def file_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise BadInput(f"Give a path, not {type(path).__name__}. Save a data frame first, with frame.to_parquet(PATH).")
    return Path(path)


def image_file(image: ImageSource) -> tuple[str, bytes]:
    """A name and a file's bytes, from a path, bytes, an open file, a PIL image or an RGB array."""
    if isinstance(image, str | os.PathLike):
        return Path(image).name, Path(image).read_bytes()
    if isinstance(image, bytes | bytearray | memoryview):
        return "image", bytes(image)
    if hasattr(image, "read"):
        return "image", image.read()
    from PIL import Image, ImageOps

    picture = ImageOps.exif_transpose(image) if isinstance(image, Image.Image) else Image.fromarray(_pixels(image))
    if picture.mode in ("CMYK", "YCbCr", "HSV", "LAB", "RGBX"):
        picture = picture.convert("RGB")
    file = io.BytesIO()
    picture.save(file, "TIFF" if picture.mode in ("I", "F", "PA") else "PNG", compress_level=1)
    return "image", file.getvalue()


def _pixels(image: Any) -> Any:
    """[height, width] or [height, width, channels] in 8 bits. Channels may come first, and floats run from 0 to 1."""
    pixels = np.asarray(image)
    if pixels.ndim == 3 and pixels.shape[0] <= 4 < pixels.shape[2]:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim not in (2, 3) or not pixels.size or pixels.dtype.kind not in "buif" or pixels[0, 0].size > 4:
        found = f"an array of shape {pixels.shape}" if pixels.ndim else type(image).__name__
        raise BadInput(f"A photo is a path, bytes, a PIL image or an array of [height, width, channels], not {found}.")
    if pixels.dtype == np.uint16 and pixels.max() > 255:
        pixels = pixels >> 8
    elif pixels.dtype.kind in "bf" and pixels.max() <= 1.001:
        pixels = pixels * 255.0
    if not -0.5 < pixels.min() <= pixels.max() < 255.5:
        raise BadInput("A photo's values must run from 0 to 255, or from 0.0 to 1.0.")
    pixels = pixels if pixels.dtype == np.uint8 else np.rint(pixels).astype(np.uint8)
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


Where = str | Iterable[str] | Mapping[str, Any]


def conditions(where: Where) -> list[str]:
    """One condition such as `price<10`, several, or a mapping of columns to the values that they must have."""
    if isinstance(where, Mapping):
        return [f"{column}={'' if value is None else value}" for column, value in where.items()]
    return [where] if isinstance(where, str) else list(where)
