#!/usr/bin/env python3
"""How much of real programs `fortwarp measure` handles, and how its times compare with Nsight Compute's.

    measuring.py FORTWARP census 'FOLDER [FLAG...]'...   the share of kernels whose CUDA compiles, and the refusals
    measuring.py FORTWARP sample 'FOLDER [FLAG...]'...   runs directive kernels drawn at random, with --verify
    measuring.py FORTWARP nsight 'FOLDER [FLAG...]'...   time, waves and occupancy beside Nsight Compute's
"""

import argparse
import collections
import csv
import json
import random
import re
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Kernel:
    workspace: str
    place: str
    is_directive: bool
    refusal: str | None

    @property
    def flags(self) -> list[str]:
        return ["--root", *shlex.split(self.workspace)]


def kernels_of(fortwarp: str, workspace: str) -> list[Kernel]:
    command = [fortwarp, "loops", "--format", "json", *shlex.split(workspace)]
    listed = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["kernels"]
    return [
        Kernel(
            workspace,
            f"{kernel['file']}:{kernel['line']}",
            kernel["model"] != "cuda" or any(loop["levels"] != ["seq"] for loop in kernel["loops"]),
            (kernel["refusal"] or {}).get("reason"),
        )
        for kernel in listed
    ]


def measure(fortwarp: str, kernels: list[Kernel], flags: list[str]) -> list[Json]:
    """The reports of kernels of one workspace. A kernel that ends in an error has none."""
    command = [fortwarp, "measure", "--format", "json", *kernels[0].flags, *flags, *(one.place for one in kernels)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    document = json.loads(output) if output else {"kernels": []}
    reports: list[Json] = document.get("kernels", [document])
    return reports


def measure_all(fortwarp: str, kernels: list[Kernel], flags: list[str], jobs: int) -> Iterator[Json]:
    size = max(1, -(-len(kernels) // (2 * jobs)))
    batches = []
    for workspace in dict.fromkeys(kernel.workspace for kernel in kernels):
        own = [kernel for kernel in kernels if kernel.workspace == workspace]
        count = -(-len(own) // size)
        batches += [own[start::count] for start in range(count)]
    with ThreadPoolExecutor(jobs) as pool:
        for finished in as_completed(pool.submit(measure, fortwarp, batch, flags) for batch in batches):
            yield from finished.result()


def census(options: argparse.Namespace) -> None:
    reasons: collections.Counter[str] = collections.Counter()
    total = compiled = 0
    for workspace in options.workspaces:
        kernels = kernels_of(options.fortwarp, workspace)
        reasons.update(re.sub("`[^`]*`", "X", kernel.refusal) for kernel in kernels if kernel.refusal)
        translated = [kernel for kernel in kernels if not kernel.refusal]
        reports = measure_all(options.fortwarp, translated, ["--no-run"], options.jobs)
        count = sum(report["registers"] is not None for report in reports)
        print(f"{workspace}: {count} of {len(kernels)} compile, {count / max(1, len(kernels)):.1%}", flush=True)
        total, compiled = total + len(kernels), compiled + count
    print(f"all: {compiled} of {total}, {compiled / max(1, total):.1%}")
    for reason, count in reasons.most_common(8):
        print(f"{count:5} {reason}")


def sample(options: argparse.Namespace) -> None:
    kernels = [kernel for workspace in options.workspaces for kernel in kernels_of(options.fortwarp, workspace)]
    kernels = [kernel for kernel in kernels if kernel.is_directive]
    drawn = random.Random(options.seed).sample(kernels, min(options.count, len(kernels)))
    reports = []
    for report in measure_all(options.fortwarp, drawn, ["--verify", "--time-limit", "30"], options.jobs):
        reports.append(report)
        if not report["verified"]:
            cause = report["verification"] or report["refusal"]["reason"]
            print(f"{report['file']}:{report['line']}: {json.dumps(report['verified'])}: {cause}", flush=True)
        if len(reports) % 25 == 0:
            print(f"{len(reports)} of {len(drawn)} done", file=sys.stderr, flush=True)
    verdicts = collections.Counter(report["verified"] for report in reports if not report["refusal"])
    print(f"{len(drawn)} drawn of {len(kernels)}; {sum(report['measured'] for report in reports)} timed on a GPU")
    print(f"{verdicts[True]} agree with gfortran, {verdicts[False]} differ, {verdicts[None]} not proved")


def profiled(fortwarp: str, kernel: Kernel) -> dict[str, float]:
    """Nsight Compute's metrics for a kernel of one launch."""
    names = ["gpu__time_duration.sum", "launch__waves_per_multiprocessor", "sm__maximum_warps_per_active_cycle_pct"]
    command = ["ncu", "--profile-from-start", "off", "--target-processes", "all", "--clock-control", "none"]
    command += ["--cache-control", "none", "--csv", "--print-units", "base", "--metrics", ",".join(names)]
    command += [fortwarp, "measure", *kernel.flags, kernel.place]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    rows = csv.DictReader(line for line in lines if line.startswith('"'))
    values = {row["Metric Name"]: float(row["Metric Value"].replace(",", "")) for row in rows}
    return dict(zip(["nanoseconds", "waves", "percent"], (values[name] for name in names), strict=True))


def nsight(options: argparse.Namespace) -> None:
    errors = []
    print("kernel, then µs, waves and occupancy (fortwarp, Nsight Compute), share of the copy rate, whole request")
    for kernel in (kernel for workspace in options.workspaces for kernel in kernels_of(options.fortwarp, workspace)):
        start = time.monotonic()
        [own] = measure(options.fortwarp, [kernel], [])
        request = time.monotonic() - start
        theirs = profiled(options.fortwarp, kernel)
        median, reference = own["time_us"]["median"], theirs["nanoseconds"] / 1000
        errors += [abs(median / reference - 1)] if reference > 50 else []
        print(
            f"{kernel.place:42} {median:9.1f} {reference:9.1f} {own['waves_per_sm']:7.2f} {theirs['waves']:7.2f}"
            f" {own['occupancy']:5.0%} {theirs['percent']:4.0f}% {own['bandwidth_gbs'] / own['copy_rate_gbs']:5.0%}"
            f" {request:5.2f} s",
            flush=True,
        )
    if errors:
        print(f"above 50 µs the times differ by a median {statistics.median(errors):.1%}, at most {max(errors):.1%}")


def main() -> None:
    tasks = {"census": census, "sample": sample, "nsight": nsight}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fortwarp")
    parser.add_argument("task", choices=tasks)
    parser.add_argument("workspaces", nargs="+")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    tasks[options.task](options)


if __name__ == "__main__":
    main()
