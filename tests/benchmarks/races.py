#!/usr/bin/env python3
"""Compares fortwarp's race findings with the labels of DataRaceBench's Fortran programs.

Each program is checked alone. Its authors' label is the end of its name: -yes has a race, -no has none.
Exits with 1 if a race-free program gets a race finding, or if fewer than 80% of the races under `omp target` are found.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RACES = {"missing-private", "missing-reduction", "loop-carried-dependence", "missing-barrier"}
TARGET = re.compile(r"^\s*!\$omp\s+target", re.IGNORECASE | re.MULTILINE)


def findings(binary, program):
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(program, folder)
        run = subprocess.run([binary, "check", "--format", "json", copy], capture_output=True, text=True, check=False)
    if run.returncode > 1:
        sys.exit(f"{program}: {run.stderr}")
    return json.loads(run.stdout)["findings"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the fortwarp binary")
    parser.add_argument("folder", type=Path, help="a copy of DataRaceBench")
    arguments = parser.parse_args()
    labelled = [path for path in sorted(arguments.folder.rglob("DRB*.[fF]95")) if re.search("-(yes|no)$", path.stem)]
    programs = [path for path in labelled if TARGET.search(path.read_text(errors="replace"))]
    if not programs:
        sys.exit(f"{arguments.folder} has no labelled Fortran program that uses `omp target`")

    racy = found = false_alarms = errors = 0
    for program in programs:
        reported = findings(arguments.binary, program)
        has_race = program.stem.endswith("-yes")
        is_flagged = any(finding["code"] in RACES for finding in reported)
        racy += has_race
        found += has_race and is_flagged
        false_alarms += is_flagged and not has_race
        errors += not has_race and any(finding["severity"] == "error" for finding in reported)
        shown = [finding for finding in reported if finding["code"] in RACES or finding["severity"] == "error"]
        print(program.stem, *(f"{finding['code']}:{finding['line']}" for finding in shown))

    print(f"recall: {found} of {racy} programs with a race")
    print(f"precision: {found} of {found + false_alarms} programs flagged")
    print(f"errors of any rule: on {errors} of {len(programs) - racy} race-free programs")
    sys.exit(false_alarms > 0 or found < 0.8 * racy)


if __name__ == "__main__":
    main()
