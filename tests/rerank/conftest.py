import json

import pytest


@pytest.fixture
def write_lines(tmp_path):
    """Write objects as JSON Lines, and give the path."""

    def write(name, rows):
        path = tmp_path / name
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write
