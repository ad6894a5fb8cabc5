"""Finds the programs that the local stack and its tests run, and installs missing ones from conda-forge.

Run as `python -m deploy.local.programs [servers] [checkers]`.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

PREFIX = Path(__file__).resolve().parents[2] / ".servers"
GROUPS = {
    "servers": {"initdb": "postgresql=18", "redis-server": "redis-server=8", "weed": "seaweedfs=4.18"},
    "checkers": {
        "docker-compose": "docker-compose",
        "etcd": "etcd",
        "kube-apiserver": "kubernetes-server",
        "kustomize": "kustomize",
        "prometheus": "prometheus",
    },
}


def find(program: str) -> Path | None:
    """A program in `.servers/`, or else on PATH."""
    found = shutil.which(program, path=os.pathsep.join([str(PREFIX / "bin"), os.environ.get("PATH", "")]))
    return Path(found).resolve() if found else None


def install(packages: list[str]) -> str | None:
    """Install into `.servers/`, or say why that could not be done."""
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if installer is None:
        return "none of micromamba, mamba and conda is on PATH"
    verb = "install" if (PREFIX / "conda-meta").is_dir() else "create"
    options = ["--yes", "--quiet", "--prefix", str(PREFIX), "--override-channels", "--channel", "conda-forge"]
    print(f"Installing {', '.join(packages)} into {PREFIX}", file=sys.stderr)
    return f"{Path(installer).name} failed" if subprocess.call([installer, verb, *options, *packages]) else None


def main(groups: list[str]) -> int:
    """Fail only in CI: elsewhere, the tests that need a missing program skip."""
    failed = False
    for group in groups:
        missing = [package for program, package in GROUPS[group].items() if not find(program)]
        if missing and (cause := install(missing)):
            print(f"Could not install {', '.join(missing)}: {cause}. Put them on PATH yourself.", file=sys.stderr)
            failed = True
    return int(failed and bool(os.environ.get("CI")))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(GROUPS)))
