"""Logs of servers and workers: JSON lines, or plain ones at a terminal, with any bound request or job id."""

import logging
import sys
from typing import Any

import structlog


def configure_logs(level: str) -> None:
    """Send our logs and libraries' through one formatter, to standard error."""
    context: list[Any] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    formatter = structlog.stdlib.ProcessorFormatter
    # Tracebacks become plain text first: the richer forms print local variables, secrets among them.
    last: list[Any] = [formatter.remove_processors_meta, structlog.processors.format_exc_info, renderer]
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(foreign_pre_chain=context, processors=last))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    for chatty in ("alembic", "httpx2", "tornado.access"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    for anxious in ("flower.inspector", "urllib3"):
        logging.getLogger(anxious).setLevel(logging.ERROR)
    structlog.configure(
        processors=[*context, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(level),
    )
