"""Every setting, declared once. Each is read from the variable `WORDSIGHT_<NAME>`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from wordsight.errors import BadInput


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _split_assignments(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [part.partition("=") for part in _split_commas(value)]
    if not all(name and model for name, _, model in pairs):
        raise ValueError("write it as name=model,name=model")
    return {name.strip(): model.strip() for name, _, model in pairs}


Location = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Names = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]
Locations = Annotated[list[Location], NoDecode, BeforeValidator(_split_commas)]
Assignments = Annotated[dict[str, str], NoDecode, BeforeValidator(_split_assignments)]


class Settings(BaseSettings):
    """What an operator can choose. The text under each field is its entry in the manual."""

    model_config = SettingsConfigDict(
        env_prefix="WORDSIGHT_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    home: Location = Field(default_factory=lambda: platformdirs.user_data_path("wordsight"))
    """Folder of the embedded database, objects and first API key. Default: the user's data folder."""
    url: str | None = None
    """Server that the command line and `wordsight.Client` talk to."""
    api_key: SecretStr | None = None
    """Key sent to `WORDSIGHT_URL`. For `serve`, an admin key that it accepts."""

    database_url: SecretStr | None = None
    """PostgreSQL address, such as `postgresql://user:password@host/wordsight`."""
    s3_endpoint: str | None = None
    """URL of a cluster's S3 server, with `http://` or `https://`."""
    s3_access_key: SecretStr | None = None
    """S3 access key."""
    s3_secret_key: SecretStr | None = None
    """S3 secret key."""
    s3_use_role: bool = False
    """In place of keys, take credentials from the AWS role of this machine, task or pod."""
    s3_bucket: str = "wordsight"
    """Bucket that holds images, shards, files and trained models."""
    s3_region: str | None = None
    """Region of the bucket, where the server needs one."""
    source_s3_endpoint: str | None = None
    """URL of the S3 server that `s3://` sources are read from. Default: the store's, with the store's keys."""
    source_s3_access_key: SecretStr | None = None
    """Access key for `s3://` sources. It needs only to list and read."""
    source_s3_secret_key: SecretStr | None = None
    """Secret key for `s3://` sources."""
    source_s3_use_role: bool = False
    """In place of keys, read `s3://` sources with the AWS role of this machine, task or pod."""
    source_s3_region: str | None = None
    """Region of `s3://` sources, where their server needs one."""
    redis_url: SecretStr | None = None
    """Redis for Celery and the shared cache. When set, jobs run on `wordsight worker` processes."""
    cache_url: SecretStr | None = None
    """A Redis of its own for the shared cache."""
    cache_memory_mb: int = Field(default=128, ge=0)
    """Size of each process's own cache."""
    search_memory_mb: int = Field(default=2048, gt=0)
    """Memory for search indexes. Past it, those searched longest ago are let go."""
    exact_search_rows: int = Field(default=50_000, ge=0)
    """A collection with more rows is searched approximately, and its index is kept in the object store."""
    cache_shared_mb: int = Field(default=512, ge=0)
    """Memory use of the broker's Redis above which nothing more is cached in it."""
    cache_ttl_s: int = Field(default=86_400, gt=0)
    """How long the shared cache keeps an entry."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where models run. `auto` takes a GPU if there is one, except for a one-off `similarity`, `search` or `read`."""
    precision: Literal["auto", "float", "fast"] = "auto"
    """`auto` takes int8 where results hold, and `float` never. `fast` chooses faster, less exact feature versions."""
    model_cache: Location = Field(default_factory=lambda: platformdirs.user_cache_path("wordsight"))
    """Folder of converted models. Safe to delete. Default: the user's cache folder."""
    models_dir: Location | None = None
    """Folder searched for `OWNER/NAME` model folders before anything is downloaded."""
    extractors: Assignments = {}
    """More timm or transformers extractors, or other weights for a built-in one: `NAME=MODEL,...`."""
    siglip_model: str = "google/siglip2-base-patch16-224"
    """Model behind `siglip2`, `places` and search: a Hugging Face name or a folder."""
    caption_model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    """Model behind `caption`."""
    places_file: Location | None = None
    """Your own labels for `places`, one a line."""
    text_encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """Sentence-transformers model behind `default` similarity and word vectors."""
    accurate_encoder: str = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
    """Larger sentence-transformers model behind `accurate` similarity."""
    text_encoder_prompt: str | None = None
    """Put before each text that similarity encodes, such as `query: ` for E5. Default: the model's own, if any."""
    accurate_encoder_prompt: str | None = None
    """The same for the larger model."""
    recognisers: Assignments = {}
    """PaddleOCR recognisers in ONNX format, by language: `ru=/models/cyrillic.onnx,...`. See [Reading](reading.md)."""
    read_model: str = "default"
    """Model that the `text` feature is read with, as for `read --model`."""
    read_lang: str = "en"
    """Language that the `text` feature is read in."""
    read_lexicon: Location | None = None
    """File of words for the `text` feature to expect, one a line."""
    default_features: Names = ["resnet50", "siglip2", "objects", "places"]
    """Features that `ingest` extracts when it is given none."""
    word_extractor: str = "vgg16"
    """Extractor whose vectors describe a grounded word."""
    dispersion_threshold: float | None = Field(default=None, ge=0, le=2)
    """Dispersion above which `mf-avg-id` ignores pictures. Default: the grounded vocabulary's median."""

    contact: str | None = None
    """Your e-mail address or site, sent in the User-Agent. Wikimedia allows 20 times the requests with it."""
    allowed_hosts: Names = []
    """Hosts that may be fetched from though their address is not public."""
    allowed_folders: Locations = []
    """Folders on the server that a job sent over HTTP may read."""
    allowed_buckets: Names = []
    """Buckets that a job sent over HTTP may ingest from."""
    coco_mirror: str = "https://s3.amazonaws.com/images.cocodataset.org"
    """Where COCO's images are downloaded from."""
    commons_url: str = "https://commons.wikimedia.org/w/api.php"
    """Wikimedia Commons API."""
    wikidata_url: str = "https://www.wikidata.org/w/api.php"
    """Wikidata API, which finds what a word of another language depicts."""
    openverse_url: str = "https://api.openverse.org/v1"
    """Openverse API."""
    openverse_client_id: str | None = None
    """With the secret, raises Openverse's quota. Tokens are fetched and renewed as needed."""
    openverse_client_secret: SecretStr | None = None
    """Its secret."""
    openverse_token: SecretStr | None = None
    """A bearer token, in place of the client id and secret. It expires after 12 hours."""
    fetch_deadline_s: float = Field(default=60, gt=0)
    """Total time for one download."""
    fetch_per_host: int = Field(default=8, gt=0)
    """Downloads at once from one host, over all the commands and workers of a store."""

    lease_s: float = Field(default=30, gt=0)
    """How long a silent worker keeps its chunk before another takes it."""
    max_attempts: int = Field(default=3, gt=0)
    """Times an item may take its worker down before it fails."""
    keep_files_days: float = Field(default=7, ge=0)
    """Age past which `compact` removes uploaded and exported files."""
    web_processes: int = Field(default=2, gt=0)
    """Web processes that `serve` starts."""
    flower_url: str | None = None
    """Address of Flower, for the dashboard's link."""
    flower_auth: SecretStr | None = None
    """Flower's login, as `user:password`."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """Least level that servers and workers log."""

    max_body_mb: int = Field(default=32, gt=0)
    """Largest JSON request."""
    max_image_mb: int = Field(default=64, gt=0)
    """Largest image file, uploaded or fetched."""
    max_image_megapixels: int = Field(default=250, gt=0)
    """Largest image, decoded."""
    max_decode_mb: int = Field(default=1536, gt=0)
    """Most memory that decoding one image may take. Large images are decoded one at a time."""
    max_pages: int = Field(default=200, gt=0)
    """Most pages of a PDF or TIFF that is read."""
    max_file_mb: int = Field(default=20_480, gt=0)
    """Largest data file uploaded for a job."""
    max_archive_ratio: int = Field(default=200, gt=0)
    """How many times its own size an archive may expand to."""
    max_waiting_items: int = Field(default=20_000, gt=0)
    """Uncached items that may wait for a model before the server answers 503."""
    max_requests_per_minute: int = Field(default=600_000, gt=0)
    """Requests that one key may make to one web process."""


def load_settings(**changes: Any) -> Settings:
    """Read the environment, naming the variable at fault."""
    try:
        return Settings(**changes)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"WORDSIGHT_{str(first['loc'][0]).upper()}: {first['msg']}") from None
