#!/usr/bin/env python3
"""Times `fortwarp check` on files that pass each limit, or that are absurd within them. Linux only."""

import argparse
import json
import tempfile
from pathlib import Path

import usage


def unit(statements: str, declarations: str = "") -> str:
    return f"subroutine s(a, n)\nreal a(n)\n{declarations}{statements}end\n"


def kernel(statements: str, declarations: str = "") -> str:
    return unit(f"!$acc parallel loop\ndo i = 1, n\n{statements}end do\n", declarations)


def chain(count: int, pattern: str) -> str:
    return "".join(pattern.format(this=number, next=number + 1) for number in range(count))


PAST_A_LIMIT = {
    "a large file": {"a.f90": unit("x = 1\n" * 2_000_000)},
    "an include of itself": {"a.f90": "include 'a.inc'\nend\n", "a.inc": "include 'a.inc'\n" * 9},
    "deep includes": {"a.f90": "include '0.inc'\nend\n"} | {f"{n}.inc": f"include '{n + 1}.inc'\n" for n in range(200)},
    "includes that double": {"a.f90": "include '0.inc'\nend\n", "40.inc": "x = 1\n"}
    | {f"{n}.inc": f"include '{n + 1}.inc'\n" * 2 for n in range(40)},
    "much included text": {"a.f90": unit("include 'a.inc'\n" * 1000), "a.inc": "x = y + 1\n" * 10_000},
    "macros that double": {"a.F90": chain(60, "#define M{this} M{next} + M{next}\n") + "x = M0\nend\n"},
    "much macro text": {"a.F90": "#define M " + "x = 1; " * 1000 + "\n" + unit("M\n" * 10_000)},
    "deep macros": {"a.F90": chain(5000, "#define M{this} M{next}\n") + "x = M0\nend\n"},
    "deep constructs": {"a.f90": kernel("if (n > 0) then\n" * 50_000 + "end if\n" * 50_000)},
    "deep regions": {"a.f90": unit("!$acc data copy(a)\n" * 20_000 + "!$acc end data\n" * 20_000)},
    "deep brackets": {"a.f90": unit("x = " + "(" * 100_000 + "1" + ")" * 100_000 + "\n")},
    "many faulty lines": {"a.f90": unit("x = = (\n" * 100_000)},
    "a long clause": {"a.f90": unit("!$acc enter data copyin(a" + chain(20_000, ", x{this}") + ")\n")},
    "many faulty directives": {"a.f90": unit("!$acc updat self(a)\n" * 20_000)},
    "a huge file": {"a.f90": "x = 1\n" * 40_000_000},
    "a long statement": {"a.f90": unit("x = 1" + " + 1" * 2_000_000 + "\n")},
    "many missing includes": {"a.f90": unit(chain(60_000, "include '{this}.inc'\n"))},
    "types that double": {
        "a.f90": "type t0\nreal r\nend type\n"
        + chain(60, "type t{next}\ntype(t{this}) l, r\nend type\n")
        + "type(t60) x, y\n!$acc kernels\nx = y\n!$acc end kernels\nend\n"
    },
    "a long sum": {"a.f90": kernel("a(i) = 1" + " + 1" * 200_000 + "\n")},
}

WITHIN_THE_LIMITS = {
    "deep conditionals": {"a.F90": "#if 1\n" * 100_000 + "end\n" + "#endif\n" * 100_000},
    "a clause at the limit": {"a.f90": unit("!$acc enter data copyin(a" + chain(8000, ", x{this}") + ")\n")},
    "many continuations": {"a.f90": unit("data x / 1 &\n" + ", 1 &\n" * 100_000 + "/\n", "real x(100001)\n")},
    "bytes that are no Fortran": {"a.f90": "".join(chr(n * n % 251 + 1) for n in range(1_000_000))},
    "a long kernel": {"a.f90": kernel(chain(10_000, "a(i + {this} * n) = a(i + {next} * n)\n"))},
    "a deep kernel": {"a.f90": kernel(chain(100, "do j{this} = 1, n\n") + "a(i) = 1\n" + "end do\n" * 100)},
    "calls that double": {
        "a.f90": kernel("call f0(a)\n")
        + chain(60, "subroutine f{this}(a)\n!$acc routine\nreal a(9)\ncall f{next}(a)\ncall f{next}(a)\nend\n")
    },
    "constants that double": {
        "a.f90": kernel(
            "a(i) = c0(1)\n",
            "integer, parameter :: c60(1) = [1]\n"
            + "".join(f"integer, parameter :: c{n}(*) = [c{n + 1}, c{n + 1}]\n" for n in reversed(range(60))),
        )
    },
    "a long chain of modules": {"a.f90": chain(5000, "module m{this}\nuse m{next}\nreal x{this}\nend\n") + "use m0\ny = z\nend\n"},
    "many branches": {"a.f90": unit(chain(3000, "if (f{this} > 0) then\n!$acc enter data copyin(a)\nend if\n"))},
    "many jumps": {"a.f90": unit(chain(5000, "1{this} if (n > {this}) goto 1{next}\n!$acc update self(a)\n") + "15000 continue\n")},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fortwarp", default="fortwarp")
    parser.add_argument("only", nargs="?", default="", help="a part of the names of the inputs to try")
    arguments = parser.parse_args()
    for name, sources in (PAST_A_LIMIT | WITHIN_THE_LIMITS).items():
        if arguments.only not in name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            for file, text in sources.items():
                Path(folder, file).write_text(text)
            used = usage.run([arguments.fortwarp, "check", folder, "--format", "json"], most_cpu_seconds=5)
        findings = json.loads(used.output)["findings"] if used.status in (0, 1) else [{"message": "DID NOT FINISH"}]
        said = f"{findings[0]['message'][:90]} (1 of {len(findings)})" if findings else "no finding"
        print(f"{name}: {used}: {said}", flush=True)


if __name__ == "__main__":
    main()
