"""A background process that can be stopped, killed and started again, and that never outlives its owner."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

START_TIMEOUT_S = 120
_ports_given: set[int] = set()


def free_port() -> int:
    """A loopback port below the ephemeral range, where no outgoing connection can take it while its server is down."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _ports_given:
                _ports_given.add(port)
                return port


class Process:
    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        *,
        env: Mapping[str, str] | None = None,
        is_ready: Callable[[], bool] = lambda: True,
        stop_signal: signal.Signals = signal.SIGTERM,
        kill_signal: signal.Signals = signal.SIGKILL,
    ) -> None:
        self.command, self.log, self.env, self.is_ready = command, log, env or {}, is_ready
        self.stop_signal, self.kill_signal = stop_signal, kill_signal
        self._running: tuple[subprocess.Popen[bytes], subprocess.Popen[bytes]] | None = None

    @property
    def pid(self) -> int:
        assert self._running is not None
        return self._running[0].pid

    @property
    def is_running(self) -> bool:
        return self._running is not None and self._running[0].poll() is None

    def launch(self) -> None:
        """Start, if not running, without waiting."""
        if self.is_running:
            return
        self.kill()
        env = {name: value for name, value in os.environ.items() if not name.startswith("WORDSIGHT_")}
        with self.log.open("ab") as log:
            child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=env | dict(self.env),
                start_new_session=True,
            )
        # The guard's pipe closes however we end, `kill -9` included.
        script = f"read _; kill -s {self.kill_signal.name[3:]} -- -{child.pid} 2>/dev/null"
        self._running = child, subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, start_new_session=True)

    def start(self) -> None:
        """Start, if not running, and wait until it answers."""
        self.launch()
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self.is_ready():
            if not self.is_running or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{self.log.stem} did not start:\n{self.log.read_text(errors='replace')[-3000:]}")
            time.sleep(0.05)

    def stop(self, patience_s: float = 30) -> None:
        """Ask it to shut down, and kill whatever is left."""
        if self._running is not None:
            self._running[0].send_signal(self.stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self._running[0].wait(patience_s)
        self.kill()

    def kill(self) -> None:
        """End it and its children at once, as a power cut would."""
        if self._running is None:
            return
        child, guard = self._running
        descendants = psutil.Process(child.pid).children(recursive=True) if self.is_running else []
        guard.communicate()
        child.wait()
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        self._running = None

    def restart(self) -> None:
        self.stop()
        self.start()
