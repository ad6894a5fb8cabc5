"""Every error as `application/problem+json` (RFC 9457), mapped in this one place."""

import time
from http import HTTPStatus

import structlog
from flask import Response, request
from werkzeug.exceptions import HTTPException

from wordsight.errors import WordsightError
from wordsight.schemas.base import Schema
from wordsight_web.replies import json_response

MEDIA_TYPE = "application/problem+json"


class Problem(Schema):
    title: str
    status: int
    detail: str
    """Names the field or item at fault."""


def explain(error: Exception) -> tuple[int, str]:
    """The status and the message that a caller may see."""
    if isinstance(error, WordsightError):
        return error.http_status, str(error)
    if isinstance(error, HTTPException):
        return error.code or 500, error.description or error.name
    structlog.get_logger().error("request failed", method=request.method, path=request.path, exc_info=error)
    if isinstance(error, OSError) and error.strerror:
        return 503, f"The server could not read or write its files: {error.strerror}."
    return 500, "Something went wrong on the server. Its log has the details."


def problem_response(error: Exception) -> Response:
    status, detail = explain(error)
    body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail.encode(errors="replace").decode()}
    response = json_response(body, status, MEDIA_TYPE)
    if status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    elif status == HTTPStatus.TOO_MANY_REQUESTS:
        response.headers["Retry-After"] = str(60 - int(time.time() % 60))
    elif status == HTTPStatus.SERVICE_UNAVAILABLE:
        response.headers["Retry-After"] = "2"
    elif methods := getattr(error, "valid_methods", None):
        response.headers["Allow"] = ", ".join(methods)
    return response
