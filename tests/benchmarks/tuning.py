#!/usr/bin/env python3
"""What `fortwarp tune` gains on kernels drawn at random, and whether each winning edit measures as promised.

    tuning.py FORTWARP 'FOLDER [FLAG...]'...

Each kernel is tuned in a copy of its folder, where the edit is applied and then measured by a new process. With several
jobs, the workers take turns at the GPU request by request, so no two ever time at once.
"""

import argparse
import fcntl
import json
import os
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import Json, Kernel, kernels_of, measure


def take_turns(lock_path: str, command: list[str]) -> None:
    """A launcher that passes on one request at a time, and holds the lock until it is answered."""
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert worker.stdin and worker.stdout
    print(worker.stdout.readline(), end="", flush=True)
    with open(lock_path, "w", encoding="utf-8") as lock:
        for request in sys.stdin:
            fcntl.flock(lock, fcntl.LOCK_EX)
            print(request, end="", file=worker.stdin, flush=True)
            for reply in worker.stdout:
                print(reply, end="", flush=True)
                if reply.startswith(('@fortwarp:{"done"', '@fortwarp:{"failed"')):
                    break
            else:
                return
            fcntl.flock(lock, fcntl.LOCK_UN)
    worker.stdin.close()
    worker.wait()


def tune(options: argparse.Namespace, kernel: Kernel) -> Json | None:
    """The tuning, with the seconds that it took and what the edit then measures. None if the loop did not run."""
    (folder, *flags), start = shlex.split(kernel.workspace), time.monotonic()
    command = [options.fortwarp, "tune", "--apply", "--format", "json", "--budget", str(options.budget)]
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch, "copy"), ignore=shutil.ignore_patterns(".git"))
        place = copy / Path(kernel.place).resolve().relative_to(Path(folder).resolve())
        kernel = Kernel(shlex.join([str(copy), *flags]), str(place), True, None)
        output = subprocess.run([*command, *kernel.flags, kernel.place], stdout=subprocess.PIPE, check=False).stdout
        tuning: Json = json.loads(output) if output else {}
        if not tuning or not tuning["baseline"]["measured"]:
            return None
        tuning |= {"seconds": time.monotonic() - start, "gain": 1.0, "error": None}
        if tuning["applied"]:
            winner = tuning["variants"][tuning["best"]]
            tuning["gain"] = winner["speedup"]
            # The parts of a split kernel stand at other lines.
            if "split" not in winner["description"]:
                [again] = measure(options.fortwarp, [kernel], [])
                tuning["error"] = again["time_us"]["median"] / winner["result"]["time_us"]["median"] - 1
        return tuning


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fortwarp")
    parser.add_argument("workspaces", nargs="+")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--budget", type=int, default=30)
    parser.add_argument("--keep", type=argparse.FileType("w"), help="a file for each tuning's JSON, one a line")
    options = parser.parse_args()

    kernels = [kernel for workspace in options.workspaces for kernel in kernels_of(options.fortwarp, workspace)]
    kernels = [kernel for kernel in kernels if kernel.is_directive and not kernel.refusal]
    drawn = random.Random(options.seed).sample(kernels, min(options.count, len(kernels)))
    lock = tempfile.NamedTemporaryFile()  # noqa: SIM115 (it must last until the program ends)
    os.environ["FORTWARP_LAUNCHER"] = shlex.join([sys.executable, os.path.abspath(__file__), "--take-turns", lock.name])
    os.environ["FORTWARP_HISTORY"] = "off"
    tunings = []
    outcomes = ThreadPoolExecutor(options.jobs).map(lambda one: tune(options, one), drawn)
    for kernel, tuning in zip(drawn, outcomes, strict=True):
        if tuning is None:
            print(f"{kernel.place}: did not run", flush=True)
            continue
        error = "" if tuning["error"] is None else f", then {tuning['error']:+.1%}"
        counts = f"{len(tuning['variants'])} timed, {len(tuning['rejected'])} rejected"
        before = tuning["baseline"]["time_us"]["median"]
        figures = f"{before:.1f} µs, {tuning['seconds']:.1f} s, {counts}{error}"
        print(f"{kernel.place}: {figures}; {tuning['conclusion']}", flush=True)
        if options.keep:
            print(json.dumps(tuning), file=options.keep, flush=True)
        tunings.append(tuning)

    gains = sorted(tuning["gain"] for tuning in tunings)
    errors = [abs(tuning["error"]) for tuning in tunings if tuning["error"] is not None]
    print(f"{len(gains)} tuned of {len(kernels)}; gains: {' '.join(f'{gain:.2f}' for gain in gains)}")
    if errors:
        print(f"geometric mean {statistics.geometric_mean(gains):.2f}; edits measure within {max(errors):.1%}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--take-turns"]:
        take_turns(sys.argv[2], sys.argv[3:])
    else:
        main()
