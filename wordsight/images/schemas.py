"""Images, their features, and the jobs that work on them in bulk."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from wordsight.schemas.base import ImageId, Lang, Name, Schema, Text
from wordsight.schemas.jobs import Needs, Paging

MAX_ENTITIES = 1024

FeatureNames = Annotated[
    list[Name],
    Field(max_length=16),
    AfterValidator(lambda names: list(dict.fromkeys(names))),
]


def _with_zone(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_with_zone)]


class WordRef(Schema):
    text: Text
    lang: Lang = "en"


class FeaturesRequest(Schema):
    images: list[ImageId] = Field(default_factory=list, max_length=MAX_ENTITIES)
    words: list[WordRef] = Field(default_factory=list, max_length=MAX_ENTITIES)
    features: FeatureNames = Field(min_length=1)
    """Each is a name, or `name@version` for one version."""

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if bool(self.images) == bool(self.words):
            raise ValueError("give either images or words")
        return self


class Feature(Schema):
    status: Literal["present", "missing", "failed"]
    version: str | None
    value: Any
    """A vector, a list of labels with scores, a text, or a grounded word's vectors. Null unless present."""
    error: str | None = None


class EntityFeatures(Schema):
    id: str
    features: dict[str, Feature]


class FeaturesResponse(Schema):
    results: list[EntityFeatures]


class FeatureVersion(Schema):
    name: str
    version: str
    model: str
    served: bool
    images: int


class FeatureVersions(Schema):
    versions: list[FeatureVersion]


class SwitchRequest(Schema):
    version: Name
    force: bool = False
    """Switch though some images have only the version that is served now."""


class UploadQuery(Schema):
    collection: Name = "uploads"
    name: Name | None = None
    """Default: the uploaded file's name."""
    features: Annotated[
        FeatureNames, BeforeValidator(lambda names: [n for n in names.split(",") if n], json_schema_input_type=str)
    ] = []
    """Features to extract before answering, separated by commas."""


class Member(Schema):
    id: ImageId
    collection: str
    name: str
    external_id: str | None
    url: str | None
    licence: str | None
    attribution: str | None


class Annotation(Schema):
    """People's labels, from the data set named by `source`."""

    kind: str
    source: str
    value: Any


class Image(Schema):
    id: ImageId
    width: int
    height: int
    size: int
    media_type: str
    created_at: str
    members: list[Member]
    annotations: list[Annotation]


class ImagesQuery(Paging):
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}$")] | None = None
    collection: Name | None = None


class Images(Schema):
    images: list[Member]
    next: str | None


class Collection(Schema):
    name: str
    images: int
    features: dict[str, int]
    """How many of its images have the served version of each feature."""


class Collections(Schema):
    collections: list[Collection]


class Deleted(Schema):
    images: int
    """Images that no collection holds any more, and that are now gone."""


class SearchRequest(Schema):
    text: Text | None = None
    """In any language."""
    image: ImageId | None = None
    collection: Name | None = None
    feature: Name = "siglip2"
    """The vectors to compare. Text can be compared only with `siglip2`."""
    limit: int = Field(default=20, ge=1, le=1000)

    @model_validator(mode="after")
    def _has_one_query(self) -> Self:
        if (self.text is None) == (self.image is None):
            raise ValueError("give either text or image")
        return self


class Neighbour(Schema):
    id: ImageId
    name: str
    score: float
    """The cosine."""


class SearchResponse(Schema):
    results: list[Neighbour]


class Selection(Schema):
    """Which stored images a job takes. With nothing set, all."""

    collection: Name | None = None
    match: Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=1000)] | None = None
    """Only names like this, in any letter case, where `*` is any text and `?` one character."""
    since: Moment | None = None
    """Only images added since this time, which is UTC unless it names a zone."""
    until: Moment | None = None
    """Only images added by this time."""


class BackfillParams(Selection):
    features: FeatureNames = Field(min_length=1)
    """Each is a name, or `name@version` for one version."""
    limit: int | None = Field(default=None, ge=1, le=10**12)
    """Extract for at most this many images."""
    damaged: bool = False
    """Only images whose stored vector was found corrupt. The server starts such a job by itself."""
    dry_run: bool = False
    """Only count."""
    switch: Annotated[bool, Needs("admin")] = False
    """Serve the new versions once every image that had the old ones has them. Needs the `admin` scope."""


class ExportParams(Selection):
    features: FeatureNames = Field(min_length=1)
    """Each is a name, or `name@version` for one version."""
    until: Moment | None = None
    """Leave out images and values stored after this. Default: when the job was submitted, or last retried."""
