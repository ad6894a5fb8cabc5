"""The processes of `wordsight serve`: light web processes, one for inference, and in embedded mode one for jobs."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from wsgiref.types import WSGIApplication

import structlog
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from wordsight.errors import BadInput, WordsightError
from wordsight.inference.remote import WAITING_THREADS, RemoteInfer
from wordsight.logs import configure_logs
from wordsight.settings import Settings, load_settings
from wordsight.shared_memory import shared_memory
from wordsight.store.store import open_store
from wordsight_web.app import create_app
from wordsight_web.backend import Backend
from wordsight_web.child_processes import REQUESTS_SOCKET, exit_with_parent
from wordsight_web.connections import over_connections

THREADS = WAITING_THREADS + 32
"""Some always stay free for cached requests."""


def check_address(host: str, port: int) -> str:
    """The host's address, once it is known to be free.

    Granian shares its port, so a second server would start silently and take half of the requests.
    """
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as trial:
            return str(trial.getsockname()[0])
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise BadInput(f"Cannot listen on {host}:{port}: {cause}. Try another --host or --port.") from None


def serve(settings: Settings, address: str, port: int) -> None:
    configure_logs(settings.log_level)
    with ExitStack() as stack:
        private = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wordsight-")))
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(private)
        # Left to itself, glibc keeps up to 64 MB of freed images and replies for each of many threads.
        os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(4 << 20))
        os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(4 << 20))
        os.environ.setdefault("MALLOC_ARENA_MAX", str(max(os.cpu_count() or 1, 2)))
        stack.enter_context(_supervised("inference", private))
        if not settings.redis_url:
            stack.enter_context(_supervised("runner", private))
        server = Granian(
            "wordsight",
            address=address,
            port=port,
            interface=Interfaces.WSGI,
            http=HTTPModes.http1,
            websockets=False,
            workers=settings.web_processes,
            blocking_threads=THREADS,
            backpressure=1024,
            respawn_failed_workers=True,
            workers_kill_timeout=10,
            log_level=LogLevels.error,
            log_dictconfig={"handlers": {}, "loggers": {"_granian": {"propagate": True}}},
        )
        try:
            server.serve(target_loader=partial(_load_app, private / REQUESTS_SOCKET), wrap_loader=False)
        except SystemExit:
            if not server.interrupt_signal:
                raise WordsightError(
                    "The server stopped, because a web process died again as soon as it was restarted. "
                    "If the log above shows no cause, the system may have killed it for lack of memory."
                ) from None


def _load_app(inference_socket: Path) -> WSGIApplication:
    settings = load_settings()
    configure_logs(settings.log_level)
    exit_with_parent()
    return over_connections(create_app(Backend(open_store(settings), RemoteInfer(inference_socket))))


@contextmanager
def _supervised(role: str, sockets: Path) -> Iterator[None]:
    """Keep a child process running, starting it again whenever it dies."""
    memory = shared_memory().descriptor  # Held here, so that it outlives either child.
    command = [sys.executable, "-m", "wordsight_web.child_processes", role, str(sockets), str(memory)]
    closing = threading.Event()
    child = subprocess.Popen(command, pass_fds=[memory])

    def watch() -> None:
        nonlocal child
        while status := child.wait():
            if closing.wait(1):
                return
            structlog.get_logger().error("process ended; starting it again", role=role, status=status)
            child = subprocess.Popen(command, pass_fds=[memory])

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        closing.set()
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(10)
        child.kill()
        child.wait()
