"""The client's calls for stored texts."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from wordsight_client.calls import Json, batches, given, segment
from wordsight_client.errors import BadInput
from wordsight_client.inputs import (
    Where,
    conditions,
    several,
    text_row,
)
from wordsight_client.job_calls import JobCalls


class TextCalls(JobCalls):
    def add_texts(self, rows: Any, collection: str, *, column: str | None = None, id_column: str | None = None) -> Json:
        """Store texts, records, a data frame, or the table at a `Path`. A row whose id is stored already is updated."""
        if isinstance(rows, str) and rows.endswith((".csv", ".tsv", ".jsonl", ".parquet", ".xlsx", ".txt")):
            raise BadInput(f"Give Path({rows[:200]!r}) to store a file's rows, or put it in a list to store this text.")
        if isinstance(rows, os.PathLike):
            params = {"table": self.stage(rows), "collection": collection, "column": column, "id_column": id_column}
            job = self.run("add-texts", params)
            return {**job["result"], "failed": job["counts"]["failed"], "job": job["id"]}
        total: Json = {"external_ids": [], "added": 0, "updated": 0, "unchanged": 0}
        for batch in batches(text_row(row, column, id_column) for row in several(rows)):
            reply = self.call("POST", f"/v1/texts/{segment(collection)}/rows", {"rows": batch})
            for name in total:
                total[name] += reply[name]
        return total

    def search_texts(self, text: str, collection: str, *, where: Where = (), **options: Any) -> list[Json]:
        """The stored texts that are most like this one, best first. Options: `limit`, `model`."""
        body = given({"text": text, "collection": collection, "where": conditions(where), **options})
        return list(self.call("POST", "/v1/texts/search", body)["results"])

    def texts(self, collection: str, where: Where = ()) -> Iterator[Json]:
        """Rows with their `external_id`, `text` and `columns`, last changed first."""
        return self._pages(f"/v1/texts/{segment(collection)}/rows", "texts", {"where": conditions(where)})

    def update_text(
        self, external_id: str | int, collection: str, *, text: str | None = None, columns: Json | None = None
    ) -> None:
        """Change a stored row's text, or some of its columns."""
        row = given({"external_id": external_id, "text": text, "columns": columns})
        self.call("POST", f"/v1/texts/{segment(collection)}/rows", {"rows": [row], "only_update": True})

    def delete_texts(self, external_ids: Iterable[str | int], collection: str) -> int:
        path, ids = f"/v1/texts/{segment(collection)}/delete", batches(several(external_ids))
        return sum(self.call("POST", path, {"external_ids": batch}, repeatable=False)["texts"] for batch in ids)

    def text_collections(self) -> list[Json]:
        return list(self.call("GET", "/v1/texts")["collections"])

    def delete_text_collection(self, collection: str) -> int:
        return int(self.call("DELETE", f"/v1/texts/{segment(collection)}", repeatable=False)["texts"])
