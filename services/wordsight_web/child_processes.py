"""The processes that `serve` keeps beside its web processes.

`python -m wordsight_web.child_processes ROLE FOLDER MEMORY` takes the sockets' folder and shared memory's descriptor.
"""

import faulthandler
import os
import signal
import sys
import threading
import time
from pathlib import Path

from wordsight.encoders.runtime import load_networks_with
from wordsight.inference.batching import Batcher
from wordsight.inference.operations import in_process
from wordsight.inference.remote import RemoteInfer, listen
from wordsight.inference.shared_networks import remote_loader
from wordsight.logs import configure_logs
from wordsight.settings import load_settings
from wordsight.shared_memory import SharedMemory, shared_memory
from wordsight.store.store import Store, open_store
from wordsight_workers.runner import Runner

REQUESTS_SOCKET = "inference"
_NETWORKS_SOCKET = "networks"


def exit_with_parent() -> None:
    """So that `kill -9` of the server leaves nothing holding its port or its memory."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def main(role: str, sockets: Path, memory: int) -> None:
    # Ctrl-C reaches the whole process group; the server stops us once it has answered its last request.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.register(signal.SIGUSR1)
    exit_with_parent()
    settings = load_settings()
    configure_logs(settings.log_level)
    store = open_store(settings)
    if role == "inference":
        shared_memory(inherited=memory)
        # Beside a turn of pure Python, another waits this long for the interpreter after each NumPy call or query.
        sys.setswitchinterval(0.0005)
        batcher = Batcher(in_process(store), settings.max_waiting_items)
        threading.Thread(target=listen, args=(sockets / _NETWORKS_SOCKET, batcher.for_job), daemon=True).start()
        listen(sockets / REQUESTS_SOCKET, batcher)
    else:
        os.nice(5)  # Someone is waiting for a request; nobody is for a backfill.
        load_networks_with(remote_loader(RemoteInfer(sockets / _NETWORKS_SOCKET), SharedMemory(memory)))
        _run_jobs(store)


def _run_jobs(store: Store) -> None:
    """Until told to stop, or until a thread is stuck in cancelled work. The server then starts another process."""
    ending = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: ending.set())
    runner = Runner(store, abandon=ending.set).start()
    ending.wait()
    runner.stop()
    os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
