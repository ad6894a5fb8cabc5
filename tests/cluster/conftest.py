import itertools
import sys
from pathlib import Path

import pytest

from benchmarks.rig import Rig, tiny_model
from wordsight.jobs.discovery import kind_modules

ROOT = str(Path(__file__).parents[2])
DRILL = "tests.cluster.kinds.drill"
WITH_DRILLS = [
    sys.executable,
    "-c",
    f"import sys; sys.path.append({ROOT!r}); from wordsight.jobs.discovery import kind_modules; "
    f"kind_modules()['drill'] = {DRILL!r}; from wordsight_cli.main import main; main()",
]


@pytest.fixture(scope="module")
def rig(servers, tmp_path_factory):
    """A store with short leases and two real workers, which also know the kind `drill`."""
    model = tiny_model(tmp_path_factory.mktemp("models") / "tiny")
    with pytest.MonkeyPatch.context() as patch, Rig(servers, lease_s=3, extractors=f"small={model}") as rig:
        patch.setitem(kind_modules(), "drill", DRILL)
        rig.add_workers(2, program=WITH_DRILLS)
        yield rig


class Drill:
    def __init__(self, rig, folder, held, **params):
        self._diary, self._hold = folder / "diary", folder / "hold"
        self._diary.touch()
        if held:
            self._hold.touch()
        self.id = rig.submit("drill", diary=str(self._diary), hold=str(self._hold), **params)

    @property
    def diary(self):
        return self._diary.read_text().split()

    def let_go(self):
        self._hold.unlink(missing_ok=True)


@pytest.fixture
def drill(rig, tmp_path):
    """`drill(items=8, held=True)` submits a job of the kind `drill`."""
    started, numbers = [], itertools.count()

    def start(held=False, **params):
        (folder := tmp_path / str(next(numbers))).mkdir()
        started.append(Drill(rig, folder, held, **params))
        return started[-1]

    yield start
    for each in started:
        each.let_go()
