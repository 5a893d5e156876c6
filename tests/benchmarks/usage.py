"""What one run of a program costs, by GNU time: a child of Python itself would inherit Python's peak memory."""

import resource
import subprocess
import tempfile
from dataclasses import dataclass


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float
    status: int
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU), peak {self.megabytes:.0f} MB"


def children_cpu_seconds() -> float:
    """Finer than the hundredths that `time` prints."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run(command: list[str], most_cpu_seconds: int = 600) -> Usage:
    with tempfile.NamedTemporaryFile("r") as record:
        timed = ["time", "--output", record.name, "--format", "%e %M", *command]
        limited = ["prlimit", f"--cpu={most_cpu_seconds}", *timed]
        before = children_cpu_seconds()
        done = subprocess.run(limited, capture_output=True, text=True, check=False)
        seconds, kilobytes = map(float, record.read().splitlines()[-1].split())
    return Usage(seconds, children_cpu_seconds() - before, kilobytes / 1024, done.returncode, done.stdout)
