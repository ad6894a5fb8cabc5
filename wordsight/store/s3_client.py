"""A client for an S3 server, made from the settings: its address, its credentials and its timeouts."""

import re
from urllib.parse import urlsplit

import urllib3
from minio import Minio
from minio.credentials.credentials import Credentials
from minio.credentials.providers import IamAwsProvider

from wordsight.errors import BadInput, Misconfigured, StoreAway
from wordsight.settings import Settings

_ENDPOINT = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?/?")
_BUCKET_IN_HOST = re.compile(r"(?P<bucket>.+)\.(?P<host>s3[.-]([\w-]+\.){0,2}amazonaws\.com(\.cn)?)")


def connect(settings: Settings, *, for_sources: bool = False) -> Minio:
    """A client of the store's S3 server, or of the one that users' own buckets are read from."""
    prefix = "source_s3" if for_sources and settings.source_s3_endpoint else "s3"
    url, access_key, secret_key, use_role, region = (
        getattr(settings, f"{prefix}_{name}") for name in ("endpoint", "access_key", "secret_key", "use_role", "region")
    )
    variable = f"WORDSIGHT_{'SOURCE_S3' if for_sources and not url else prefix.upper()}"
    if not _ENDPOINT.fullmatch(url or ""):
        raise BadInput(f"Set {variable}_ENDPOINT to the S3 server's URL, such as https://s3.example.org")
    if (access_key is None) != (secret_key is None):
        raise BadInput(f"Set both {variable}_ACCESS_KEY and {variable}_SECRET_KEY.")
    if use_role and access_key:
        raise BadInput(f"Set either {variable}_USE_ROLE or {variable}_ACCESS_KEY, not both.")
    endpoint = urlsplit(url)
    try:
        return Minio(
            endpoint=endpoint.netloc,
            secure=endpoint.scheme == "https",
            access_key=access_key and access_key.get_secret_value(),
            secret_key=secret_key and secret_key.get_secret_value(),
            credentials=_RoleCredentials(http_client=_pool()) if use_role else None,
            region=region,
            http_client=_pool(),
        )
    except ValueError as error:
        if not (parts := _BUCKET_IN_HOST.fullmatch(endpoint.hostname or "")):
            raise BadInput(f"{variable}_ENDPOINT or {variable}_REGION cannot be used: {error}") from None
        bucket = (
            f"give s3://{parts['bucket']}/ as the source" if for_sources else f"{variable}_BUCKET to {parts['bucket']}"
        )
        raise BadInput(
            f"{variable}_ENDPOINT holds a bucket's name. Set it to {endpoint.scheme}://{parts['host']} and {bucket}."
        ) from None


def _pool() -> urllib3.PoolManager:
    """The client's own defaults wait five minutes, five times over."""
    retries = urllib3.Retry(
        total=2,
        backoff_factor=0.2,
        status_forcelist=(429, 500, 502, 503, 504),
        raise_on_status=False,
        # A long pause would be sat out here in silence. A job waits instead, and says why.
        respect_retry_after_header=False,
    )
    return urllib3.PoolManager(maxsize=32, timeout=urllib3.Timeout(connect=3, read=30), retries=retries)


class _RoleCredentials(IamAwsProvider):
    """Those of this machine's, task's or pod's AWS role, renewed as they expire. Failures become our errors."""

    def retrieve(self) -> Credentials:
        try:
            return super().retrieve()
        except urllib3.exceptions.HTTPError:
            raise StoreAway("The service that gives the AWS role's credentials is not answering.") from None
        except (ValueError, KeyError, OSError, SyntaxError) as error:
            # The error's text can hold the address that was asked, and in it a token.
            cause = status[0] if (status := re.search(r"HTTP status code \d+", str(error))) else type(error).__name__
            raise Misconfigured(f"The AWS role gave no credentials for S3 ({cause}).") from None
