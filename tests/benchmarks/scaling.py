#!/usr/bin/env python3
"""Times `fortwarp check` on generated programs of one size and of ten times that size. Linux only."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import usage


def kernel(written: str, read: str) -> str:
    return f"""
    !$acc parallel loop present({written}, {read})
    do i = 2, n - 1
      {written}(i) = 2 * {read}(i) + 1
    end do"""


def procedure(name: str, statements: str) -> str:
    return f"""
  subroutine {name}(u, v, n)
    integer, intent(in) :: n
    real :: u(n), v(n)
    integer :: i{statements}
  end subroutine"""


def program(procedures: str, called: list[str]) -> dict[str, str]:
    calls = "".join(f"\n    call {name}(u, v, n)" for name in called)
    main = f"""program main
  use solver
  implicit none
  integer, parameter :: n = 100000
  real :: u(n), v(n)
  integer :: step
  u = 1
  v = 2
  !$acc data copy(u, v)
  do step = 1, 100{calls}
  end do
  !$acc end data
  print *, sum(u), sum(v)
end program
"""
    return {"solver.f90": f"module solver\n  implicit none\ncontains{procedures}\nend module\n", "main.f90": main}


def lines(count: int) -> dict[str, str]:
    """In one procedure."""
    return program(procedure("long", (kernel("u", "v") + kernel("v", "u")) * (count // 8)), ["long"])


def procedures(count: int) -> dict[str, str]:
    names = [f"stage{number}" for number in range(count)]
    return program("".join(procedure(name, kernel("u", "v") + kernel("v", "u")) for name in names), names)


def files(count: int) -> dict[str, str]:
    names = [f"stage{number}" for number in range(count)]
    return program("", names) | {f"{name}.f90": procedure(name, kernel("u", "v")) for name in names}


def depth(count: int) -> dict[str, str]:
    """Of calls."""
    chain = (procedure(f"level{at}", f"{kernel('u', 'v')}\n    call level{at + 1}(v, u, n)") for at in range(count))
    return program("".join(chain) + procedure(f"level{count}", kernel("u", "v")), ["level0"])


def arrays(count: int) -> dict[str, str]:
    """In one procedure."""
    names = [f"w{number}" for number in range(count)]
    declared = "".join(f"\n    real :: {name}(n)" for name in names)
    entered = "".join(f"\n    !$acc enter data create({name})" for name in names)
    left = "".join(f"\n    !$acc exit data delete({name})" for name in names)
    chain = "".join(kernel(written, read) for written, read in zip([*names, "u"], ["v", *names], strict=True))
    return program(procedure("wide", declared + entered + chain + left), ["wide"])


SHAPES: list[tuple[Callable[[int], dict[str, str]], int]] = [
    (lines, 2000),
    (procedures, 200),
    (files, 200),
    (depth, 200),
    (arrays, 200),
]


def write(folder: Path, sources: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in sources.items():
        (folder / name).write_text(text)


def cost(fortwarp: str, sources: dict[str, str]) -> tuple[float, float]:
    """Seconds of CPU and peak megabytes: the least of three runs."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), sources)
        runs = [usage.run([fortwarp, "check", folder, "--format", "json"]) for _ in range(3)]
    if any(run.status for run in runs):
        raise SystemExit(f"the check of a correct program failed:\n{runs[0].output[:1000]}")
    return min((run.cpu_seconds, run.megabytes) for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fortwarp", default="fortwarp")
    parser.add_argument("shapes", nargs="*", help="of " + ", ".join(shape.__name__ for shape, _ in SHAPES))
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="write two programs of 10,000 lines, and time nothing")
    arguments = parser.parse_args()
    if arguments.write:
        write(arguments.write / "procedures", procedures(770))
        write(arguments.write / "lines", lines(10_000))
        return
    for shape, count in SHAPES:
        if shape.__name__ in arguments.shapes or not arguments.shapes:
            (time, memory), (more_time, more_memory) = (cost(arguments.fortwarp, shape(n)) for n in (count, 10 * count))
            print(
                f"{shape.__name__}, {count} to {10 * count}: {time:.2f} to {more_time:.2f} s ({more_time / time:.1f} times),"
                f" {memory:.0f} to {more_memory:.0f} MB ({more_memory / memory:.1f} times)",
                flush=True,
            )


if __name__ == "__main__":
    main()
