"""Both ends of a Unix socket to the inference process. Messages are pickles, so the socket's folder must be private."""

import pickle
import queue
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path

import structlog

from wordsight.errors import Unavailable, WordsightError, error_for
from wordsight.formats.memory import return_freed_memory
from wordsight.inference.operations import Infer, Item, Operation, Options, Result
from wordsight.turns import Abandoned, caller_is_gone

START_WAIT_S = 30
WAITING_THREADS = 128
_HANG_UP_CHECK_S = 0.25
_TRIM_AFTER_S = 2
"""A request that took this long may have left much freed memory behind."""


def listen(socket: Path, infer: Infer) -> None:
    """Answer for ever, with a thread for each connection."""
    socket.unlink(missing_ok=True)
    with Listener(str(socket), backlog=512) as listener:
        while True:
            threading.Thread(target=_answer, args=(listener.accept(), infer), daemon=True).start()


def _answer(connection: Connection, infer: Infer) -> None:
    caller_is_gone.set(connection.poll)  # A caller that is waiting sends nothing, until it closes its end.
    with connection, suppress(EOFError, OSError, Abandoned):
        while True:
            request = pickle.loads(connection.recv_bytes())
            started = time.monotonic()
            try:
                connection.send_bytes(_reply(infer, *request))
            finally:
                request.clear()
                if time.monotonic() > started + _TRIM_AFTER_S:
                    return_freed_memory()


def _reply(infer: Infer, operation: Operation[Options, Item, Result], options: Options, items: list[Item]) -> bytes:
    try:
        return pickle.dumps([200, infer(operation, options, items)])
    except WordsightError as error:
        return pickle.dumps([error.http_status, str(error)])
    except Exception:
        structlog.get_logger().exception("inference failed", operation=operation.__name__)
        return pickle.dumps([500, "The model failed. The server's log has the details."])


class RemoteInfer:
    """An `Infer` that lets only so many threads wait, which keeps the others free for cached requests."""

    def __init__(self, socket: Path, max_waiting_threads: int = WAITING_THREADS) -> None:
        self._socket = socket
        self._idle: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        self._places = threading.Semaphore(max_waiting_threads)

    def __call__(
        self, operation: Operation[Options, Item, Result], options: Options, items: list[Item]
    ) -> list[Result]:
        if not self._places.acquire(blocking=False):
            raise Unavailable("Too many requests are waiting for the models. Try again shortly.")
        try:
            status, answer = pickle.loads(self._exchange([operation, options, items]))
        finally:
            self._places.release()
        if status != 200:
            raise error_for(status, answer)
        return list(answer)

    def _exchange(self, request: list[object]) -> bytes:
        connection = self._connection()
        try:
            connection.send_bytes(pickle.dumps(request))
            while not connection.poll(_HANG_UP_CHECK_S):
                if caller_is_gone.get()():
                    connection.close()
                    raise Abandoned
            reply = connection.recv_bytes()
        except (EOFError, OSError):
            connection.close()
            raise Unavailable("The inference process stopped and is starting again. Try again shortly.") from None
        self._idle.put(connection)
        return reply

    def _connection(self) -> Connection:
        with suppress(queue.Empty):
            # An idle connection has something to read only when its other end has gone.
            while (connection := self._idle.get_nowait()).poll():
                connection.close()
            return connection
        deadline = time.monotonic() + START_WAIT_S
        while time.monotonic() < deadline and not caller_is_gone.get()():
            with suppress(OSError):
                return Client(str(self._socket))
            time.sleep(0.05)
        raise Unavailable("The inference process is not running. The server's log has the details.")
