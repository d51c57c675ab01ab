"""Count the finished reads that boxes cause among simulated readers, beside the baseline's."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.worlds.parameters import WORLDS
from benchmarks.worlds.report import BASELINE, OURS, table

ROOT = Path(__file__).resolve().parents[2]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.worlds", description=__doc__)
    parser.add_argument("--world", action="append", choices=WORLDS, help="may be repeated")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only-today", action="store_true", help=f"skip {BASELINE}")
    arguments = parser.parse_args()
    results = {}
    with tempfile.TemporaryDirectory() as baseline_folder:
        folders = {OURS: ROOT}
        if not arguments.only_today:
            export_baseline(baseline_folder)
            folders = {BASELINE: baseline_folder} | folders
        for world in arguments.world or WORLDS:
            for version, folder in folders.items():
                print(f"{world}: {version}", file=sys.stderr)
                results[world, version] = measure(folder, version, world, arguments.seed)
    print(table(results))


def export_baseline(folder):
    command = ["git", "archive", BASELINE, "django_recsim", "example_site"]
    archive = subprocess.check_output(command, cwd=ROOT)
    subprocess.run(["tar", "--extract", "--directory", folder], input=archive, check=True)


def measure(folder, version, world, seed):
    """Return the figures from a new process, which imports the packages in `folder` first."""
    command = [sys.executable, "-m", "benchmarks.worlds.run", version, world, str(seed)]
    environment = os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{ROOT}", "OMP_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output(command, cwd=folder, env=environment))


if __name__ == "__main__":
    main()
