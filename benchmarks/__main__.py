"""Every speed benchmark beside its peers, one after another: `make bench DATA=FOLDER`.

docs/results/speed.md says what FOLDER holds. Run it on an otherwise idle machine.
"""

import argparse
import subprocess
import sys
from pathlib import Path

BENCHMARKS = {
    "ingest-small": "ingest DATA --features resnet50",
    "ingest-small-slow": "ingest DATA --features vgg16,siglip2 --count 600",
    "ingest-full": "ingest DATA --features resnet50 --photos coco --count 1500",
    "ingest-full-slow": "ingest DATA --features vgg16,siglip2 --photos coco --count 400",
    "similarity": "similarity_speed DATA",
    "serving": "serving",
    "fairness": "fairness",
    "memory": "fairness --copies 8 --seconds 30",
    "fetch": "fetch DATA",
    "read": "read_speed DATA",
    "bookkeeping": "bookkeeping",
    "commands": "commands DATA",
    "growth": "growth",
    "search": "search",
    "rows": "rows",
    "syncing": "syncing",
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the data folder")
parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
arguments = parser.parse_args()

failed = []
for name in arguments.only:
    module, *words = (str(arguments.data) if word == "DATA" else word for word in BENCHMARKS[name].split())
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *words]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
