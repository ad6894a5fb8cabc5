"""The S3 client's settings. Credentials come only from a loopback stand-in for AWS's container service."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.web import Reply
from wordsight.errors import BadInput, Misconfigured
from wordsight.settings import Settings
from wordsight.store.s3 import S3Objects
from wordsight.store.s3_client import connect


@pytest.fixture(autouse=True)
def _role_service(web, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{web.url}/role")


def credentials(key, hours):
    expiry = (datetime.now(UTC) + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Reply({"AccessKeyId": key, "SecretAccessKey": "secret", "Token": f"{key}-token", "Expiration": expiry})


def read(web, times=1, **options):
    """The headers of each read of an object."""
    web.add("/bucket/key", b"content")
    client = connect(Settings(s3_endpoint=web.url, s3_region="here", **options))
    for _ in range(times):
        assert S3Objects(client, "bucket").get("key") == b"content"
    return [
        {name.lower(): value for name, value in each.headers.items()} for each in web.requests if "key" in each.path
    ]


def test_a_roles_credentials_sign_requests_and_are_renewed_when_they_expire(web):
    web.scripts["/role"].extend([credentials("old", -1), credentials("new", 1)])
    sent = read(web, 3, s3_use_role=True)
    assert [headers["x-amz-security-token"] for headers in sent] == ["old-token", "new-token", "new-token"]
    assert "Credential=new/" in sent[-1]["authorization"]


def test_no_role_is_asked_for_unless_a_setting_says_so(web):
    (headers,) = read(web)
    assert "authorization" not in headers
    assert [request.path for request in web.requests] == ["/bucket/key"]


def test_a_role_that_is_refused_is_this_processs_fault(web):
    web.scripts["/role"].append(Reply(status=403))
    with pytest.raises(Misconfigured, match=r"AWS role.*403"):
        read(web, s3_use_role=True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (
            {"s3_endpoint": "https://photos.s3.amazonaws.com"},
            "https://s3.amazonaws.com and WORDSIGHT_S3_BUCKET to photos",
        ),
        (
            {"s3_endpoint": "https://my.s3.photos.s3.eu-west-1.amazonaws.com/"},
            "s3.eu-west-1.amazonaws.com .* my.s3.photos",
        ),
        ({"source_s3_endpoint": "https://photos.s3-us-west-2.amazonaws.com"}, "SOURCE_S3_ENDPOINT .* s3://photos/"),
        ({"s3_endpoint": "http://127.0.0.1", "s3_region": "eu west"}, "WORDSIGHT_S3_REGION"),
        (
            {"s3_endpoint": "http://127.0.0.1", "s3_use_role": True, "s3_access_key": "a", "s3_secret_key": "b"},
            "not both",
        ),
    ],
)
def test_settings_that_cannot_work_are_refused_before_any_request(options, words):
    with pytest.raises(BadInput, match=words):
        connect(Settings(**options), for_sources="source_s3_endpoint" in options)
