"""The object store on any S3 server."""

import io
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import urllib3
from minio import Minio
from minio.deleteobjects import DeleteObject
from minio.error import InvalidResponseError, S3Error, ServerError

from wordsight.errors import BadInput, Misconfigured, NotFound, StoreAway, Unstorable, WordsightError
from wordsight.store.objects import BLOCK, IO_THREADS

PASSING_CODES = (
    "InternalError",
    "OperationAborted",
    "RequestTimeout",
    "ServiceUnavailable",
    "SlowDown",
    "TooManyRequests",
)
REFUSED_CREDENTIALS = ("ExpiredToken", "InvalidAccessKeyId", "InvalidToken", "SignatureDoesNotMatch")


class S3Objects:
    def __init__(self, client: Minio, bucket: str) -> None:
        self.client = client
        self.bucket = bucket

    def __str__(self) -> str:
        return f"the bucket {self.bucket}"

    def prepare(self) -> None:
        with self._translating():
            try:
                if not self.client.bucket_exists(bucket_name=self.bucket):
                    self.client.make_bucket(bucket_name=self.bucket)
            except S3Error as error:
                if error.code not in ("BucketAlreadyExists", "BucketAlreadyOwnedByYou"):
                    raise

    def check(self) -> None:
        with self._translating():
            if not self.client.bucket_exists(bucket_name=self.bucket):
                raise NotFound(f"The bucket {self.bucket} does not exist. Run `wordsight migrate`.")

    def put(self, key: str, data: bytes) -> None:
        with self._translating():
            self.client.put_object(bucket_name=self.bucket, object_name=key, data=io.BytesIO(data), length=len(data))

    def put_all(self, objects: Iterable[tuple[str, bytes]]) -> None:
        with ThreadPoolExecutor(IO_THREADS) as threads:
            list(threads.map(lambda pair: self.put(*pair), objects))

    def put_file(self, key: str, path: Path) -> None:
        with self._translating():
            self.client.fput_object(bucket_name=self.bucket, object_name=key, file_path=str(path))

    def get(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        return b"".join(self.stream(key, start, length))

    def stream(self, key: str, start: int = 0, length: int | None = None) -> Iterator[bytes]:
        with self._translating(key):
            reply = self.client.get_object(bucket_name=self.bucket, object_name=key, offset=start, length=length or 0)
            try:
                yield from reply.stream(BLOCK)
            finally:
                reply.close()
                reply.release_conn()

    def delete(self, keys: Iterable[str]) -> None:
        with self._translating():
            doomed = (DeleteObject(name=key) for key in keys)
            for failure in self.client.remove_objects(bucket_name=self.bucket, delete_object_list=doomed):
                raise WordsightError(f"The S3 server would not delete {failure.name}: {failure.code}")

    def scan(self, prefix: str) -> Iterator[tuple[str, float]]:
        with self._translating():
            for entry in self.client.list_objects(bucket_name=self.bucket, prefix=prefix, recursive=True):
                if entry.object_name and entry.last_modified and not entry.is_dir:
                    yield entry.object_name, entry.last_modified.timestamp()

    @contextmanager
    def _translating(self, key: str = "") -> Iterator[None]:
        """Turn the client's errors into ours; its own cannot cross a process boundary."""
        try:
            yield
        except S3Error as error:
            if error.code == "NoSuchBucket":
                raise NotFound(f"The bucket {self.bucket} does not exist.") from None
            if error.code in ("NoSuchKey", "InvalidRange"):
                raise NotFound(f"The object {key} is missing from the bucket {self.bucket}.") from None
            raise self._refusal(error.response.status, error.code) from None
        except ServerError as error:
            raise self._refusal(error.status_code) from None
        except InvalidResponseError as error:  # Not S3's XML, so most likely a proxy's page.
            raise self._refusal(error._code) from None
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error, "reason", None) or error
            if "CERTIFICATE_VERIFY_FAILED" in str(cause):
                raise Misconfigured("The S3 server's certificate is not trusted, or is for another name.") from None
            raise StoreAway(f"The S3 server is not answering ({type(cause).__name__}).") from None
        except ValueError as error:  # The client's own check of a name.
            raise BadInput(f"The bucket {self.bucket!r} cannot be used: {error}") from None

    def _refusal(self, status: int, code: str | None = None) -> WordsightError:
        """Classed by whether asking again can help, and by whose fault it is."""
        answered = f"answered {code}" if code else f"or a proxy before it answered HTTP {status}"
        message = f"The S3 server {answered} for the bucket {self.bucket}."
        if code in REFUSED_CREDENTIALS:
            return Misconfigured(f"{message} Correct this process's S3 keys.")
        if code in PASSING_CODES or status in (408, 429) or (status >= 500 and status not in (501, 505)):
            return StoreAway(message)
        if code == "EntityTooLarge" or status == 413:
            return Unstorable(f"{message} Raise its limit on the size of a request.")
        return WordsightError(message)
