"""The guard is shown the events that Python raises before a look-up or a connection. Nothing is sent."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "event",
    [
        ("socket.getaddrinfo", "photos.invalid", 80, 0, 0, 0),
        ("socket.getaddrinfo", b"huggingface.co.invalid", 443, 0, 0, 0),
        ("socket.connect", None, ("192.0.2.1", 80)),
        ("socket.sendto", None, ("2001:db8::1", 53, 0, 0)),
    ],
)
def test_neither_a_test_nor_its_child_may_reach_outside(event):
    with pytest.raises(PermissionError, match="tests may not reach"):
        sys.audit(*event)
    child = subprocess.run([sys.executable, "-c", f"import sys; sys.audit(*{event})"], capture_output=True, text=True)
    assert "tests may not reach" in child.stderr
