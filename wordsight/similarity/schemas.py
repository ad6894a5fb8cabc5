"""Requests, results and job parameters of sentence similarity."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field, model_validator

from wordsight.schemas.base import MAX_BATCH, Column, Lang, Name, Schema, TableFormat, Text
from wordsight.schemas.jobs import Input
from wordsight.schemas.registry import NewName

Pair = Sequence[str]
MAX_EXPLAINED_CHARS = 1_000_000


class Scorer(Schema):
    """How pairs are scored."""

    model: Name = "default"
    """`default`, `accurate`, one of the paper's eleven models, or a trained one."""
    langs: tuple[Lang, Lang] | None = None
    """Languages of the first and second sentences. Only models that look words up use them, and guess if not told."""
    explain: bool = False
    """Also return the aligned words and each signal's share."""


class ScoreOptions(NamedTuple):
    """A `Scorer` whose model is a pinned reference."""

    model: str
    langs: tuple[str, str] | None = None
    explain: bool = False


class SimilarityRequest(Scorer):
    pairs: list[tuple[Text, Text]] = Field(min_length=1, max_length=MAX_BATCH)

    @model_validator(mode="after")
    def _reply_fits_in_memory(self) -> "SimilarityRequest":
        if self.explain and sum(len(text) for pair in self.pairs for text in pair) > MAX_EXPLAINED_CHARS:
            raise ValueError(f"explain takes pairs of {MAX_EXPLAINED_CHARS:,} characters in all; send them in parts")
        return self


class AlignedWords(Schema):
    first: str
    second: str
    similarity: float
    row: int
    """The first word's position in `words`."""
    column: int


class Signal(Schema):
    name: str
    description: str
    """What it measures, in a few words."""
    value: float
    """A similarity in the paper's models. In ours a distance, 0 between identical texts."""
    share: float
    """Its part of the score in the paper's models, and of what the score lacks to 1 in ours. Shares sum to 1."""


class Explanation(Schema):
    words: tuple[list[str], list[str]]
    """As they were compared: without markup, in restored case, and with equal numbers written alike."""
    matrix: list[list[float]] | None
    """Every word against every word. Null if a sentence has over 64 words."""
    aligned: list[AlignedWords]
    unaligned: tuple[list[str], list[str]]
    """Words of each sentence that have no partner."""
    signals: list[Signal]


class Coverage(Schema):
    """How much of a pair one of the paper's models could look up."""

    langs: tuple[str, str]
    words: int
    """Words compared, once stop words are dropped."""
    images: float
    """Share of those words that have images. The others fell back to their text vectors."""
    vectors: float
    """Share that have a text vector. The others match only themselves."""
    space: Literal["encoder", "imported"]
    """Where the text vectors came from."""


class SimilarityResult(Schema):
    score: float = Field(ge=0, le=1)
    unread: float | None = None
    """Given if a text has characters outside the encoder's vocabulary: their share of it, or the greater of two."""
    coverage: Coverage | None = None
    explanation: Explanation | None = None


class SimilarityResponse(Schema):
    model: str
    version: str
    results: list[SimilarityResult]


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


class EmbeddingsRequest(Schema):
    input: Annotated[
        list[Text],
        Field(min_length=1, max_length=MAX_BATCH),
        BeforeValidator(_listed, json_schema_input_type=Text | list[Text]),
    ]
    """A text or a list of texts. Token ids are refused, since they belong to another tokenizer."""
    model: Name | None = "default"
    """A similarity model built on a sentence encoder."""
    encoding_format: Literal["float", "base64"] | None = "float"
    """OpenAI's clients and proxies send null for any field that is not set."""
    dimensions: int | None = None
    """If given, it must be the model's own size."""
    user: str | None = None
    """Accepted and not used."""


class Embedding(Schema):
    object: Literal["embedding"]
    index: int
    embedding: list[float] | str


class Usage(Schema):
    prompt_tokens: int
    total_tokens: int


class EmbeddingsResponse(Schema):
    object: Literal["list"]
    model: str
    data: list[Embedding]
    usage: Usage


class ScoreParams(Scorer):
    file: Input
    """A table of pairs. The job's `file` is the same table with a `score` column."""
    columns: tuple[Column, Column] | None = None
    """The two columns of texts, by name or by number from 1, where their names do not tell."""
    format: TableFormat = "jsonl"
    """Of the job's `file`."""


class MatchParams(Schema):
    texts: Input
    """A text a line, or a table."""
    column: Column | None = None
    """The column of texts, by name or by number from 1, where its name does not tell."""
    other_texts: Input | None = None
    """With this, each of `texts` gets its best match here. Without it, near-duplicates are found in `texts`."""
    other_column: Column | None = None
    """That of `other_texts`, if it is not `column`."""
    threshold: float | None = Field(default=None, ge=0, le=1)
    """Least score of a pair. Default: 0.75 for near-duplicates, and 0 between two files."""
    model: Name = "default"
    neighbours: int = Field(default=10, ge=1, le=100)
    """Nearest texts that may be rescored for each text."""
    format: TableFormat = "jsonl"
    """Of the job's `file`, which holds the pairs."""
    unique: Literal[TableFormat, "txt"] | None = None
    """Also write `texts` without its near-duplicates, in this format, as the job's `unique_file`."""

    @model_validator(mode="after")
    def _unique_of_one(self) -> "MatchParams":
        if self.unique and self.other_texts:
            raise ValueError("unique goes with one table, not two")
        return self


class TrainParams(Schema):
    files: list[Input] = Field(min_length=1, max_length=64)
    """Scored pairs."""
    name: NewName
    """Training under a name again adds a version."""
    base: Literal["default", "accurate"] = "default"
    """The built-in model whose encoders and signals it starts from."""
    seed: int = Field(default=0, ge=0, lt=2**32)
