"""Parquet files of vectors by id."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordsight.errors import BadInput
from wordsight.formats.binary_tables import binary_format, parquet_batches, parquet_schema
from wordsight.formats.layouts import Columns
from wordsight.formats.tables import cell_text


@dataclass(frozen=True)
class FeatureTable:
    path: Path
    id_column: str
    vector_column: str

    def __iter__(self) -> Iterator[tuple[str, NDArray[np.float32]]]:
        """A missing id or vector is empty. A missing number is NaN, and one too large for float32 is infinite."""
        import pyarrow as pa

        for batch in parquet_batches(self.path, [self.id_column, self.vector_column]):
            lists = batch[self.vector_column]
            numbers = lists.flatten().cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
            ends = np.cumsum(lists.value_lengths().fill_null(0).to_numpy())
            yield from zip(map(cell_text, batch[self.id_column].to_pylist()), np.split(numbers, ends[:-1]), strict=True)


def read_feature_table(path: Path, id_column: str | None = None, vector_column: str | None = None) -> FeatureTable:
    """With no column named `vector`, the only one that holds lists of numbers is taken."""
    if binary_format(path) != "parquet":
        raise BadInput(f"{path.name}: not a Parquet file. Save a table with the columns id and vector as Parquet.")
    schema = parquet_schema(path)
    lists = [field.name for field in schema if _holds_vectors(field.type)]
    vector_names = [vector_column] if vector_column else ["vector", *lists[: len(lists) == 1]]
    wanted = {"id": [id_column or "id"], "vector": vector_names}
    found = Columns({}, wanted).positions(schema.names) or {}
    for field, option in [("id", "--id-column"), ("vector", "--column")]:
        if field not in found:
            raise BadInput(
                f"{path.name}: no column is named {wanted[field][0]!r}. Choose one with {option}: "
                f"{', '.join(schema.names[:50])}."
            )
    ids, vectors = schema.field(found["id"]), schema.field(found["vector"])
    if vectors.name not in lists:
        raise BadInput(f"{path.name}: {vectors.name} has the type {vectors.type}, where a list of numbers is needed.")
    if ids.type.num_fields:
        raise BadInput(f"{path.name}: {ids.name} has the type {ids.type}, where a text or a number is needed.")
    if twice := next((field.name for field in (ids, vectors) if schema.names.count(field.name) > 1), None):
        raise BadInput(f"{path.name}: two columns are named {twice!r}.")
    return FeatureTable(path, ids.name, vectors.name)


def _holds_vectors(kind: Any) -> bool:
    from pyarrow import types

    is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    return bool(is_list and (types.is_floating(kind.value_type) or types.is_integer(kind.value_type)))
