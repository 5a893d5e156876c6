#!/usr/bin/env python3
"""Times fortwarp and fortls on a folder of Fortran, one after the other. Linux only."""

import argparse
import json
import os
import random
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import usage
from language_client import Server, lines_of, names_in, sources_in

TYPED = ["      if (abs(scale) > 1.0) total = total + scale", "!$acc update self(total) if_present"]
REQUESTS = ("hover", "definition", "completion")


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def spread(times: list[float]) -> str:
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]
    return f"median {median * 1000:.1f} ms, p95 {p95 * 1000:.1f} ms, slowest {max(times) * 1000:.0f} ms"


def directive_count(path: Path) -> int:
    return len(re.findall(r"(?im)^\s*[!c]\$(acc|cuf|omp target)", path.read_text(errors="replace")))


def time_requests(server: Server, files: list[Path], settle: Callable[[Path], object]) -> None:
    """Each file is open while 25 of its names are asked about; completion is asked two letters into the name."""
    times: dict[str, list[float]] = {method: [] for method in REQUESTS}
    for path in files:
        server.open(path)
        settle(path)
        names = list(names_in(path))
        for _, line, column, name in random.Random(1).sample(names, min(25, len(names))):
            for method in REQUESTS:
                times[method].append(seconds(partial(server.ask_at, method, path, line, column + min(2, len(name)))))
        server.close(path)
    for method in REQUESTS:
        print(f"  {method}: {spread(times[method])}")


def time_colours(server: Server, files: list[Path]) -> None:
    times = []
    for path in files:
        server.open(path)
        settle(server, path)
        document = {"textDocument": {"uri": path.as_uri()}}
        times.append(seconds(partial(server.request, "textDocument/semanticTokens/full", document)))
        server.close(path)
    print(f"  semantic tokens: {spread(times)}")


def settle(server: Server, path: Path) -> None:
    """Code actions wait for every finding of the file."""
    start = {"line": 0, "character": 0}
    place = {"textDocument": {"uri": path.as_uri()}, "range": {"start": start, "end": start}}
    server.request("textDocument/codeAction", {**place, "context": {"diagnostics": []}})


def type_lines(server: Server, path: Path, keystrokes: int, pause: float) -> tuple[list[float], list[float]]:
    """Types lines letter by letter before random statements, and deletes each again.

    Gives the times to each keystroke's diagnostics, and to the last finding after each finished line.
    """
    places = [number for number, line in enumerate(lines_of(path)) if re.match(r"(?i)\s+(do|if|call|select)\b", line)]
    chance, first, last = random.Random(1), [], []
    while places and len(first) < keystrokes:
        line, text = chance.choice(places), TYPED[len(last) % len(TYPED)]
        server.edit(path, (line, 0), (line, 0), "\n")
        for column, letter in enumerate(text):
            time.sleep(pause)
            started = time.perf_counter()
            server.edit(path, (line, column), (line, column), letter)
            server.diagnostics(path)
            first.append(time.perf_counter() - started)
        settle(server, path)
        last.append(time.perf_counter() - started)
        server.edit(path, (line, 0), (line + 1, 0), "")
    return first, last


def time_fortwarp(arguments: argparse.Namespace, root: Path, asked: list[Path], edited: list[Path]) -> None:
    flags = [f"-D{name}" for name in arguments.define]
    print("fortwarp")
    print(f"  check: {usage.run([arguments.fortwarp, 'check', str(root), *flags])}")
    _, line, column, _ = next(name for name in reversed(list(names_in(edited[0]))) if len(name[3]) > 1)
    server = Server([arguments.fortwarp, "lsp", *flags], root)
    server.open(edited[0])
    answer = server.ask_at("hover", edited[0], line, column)
    print(f"  first hover: {time.perf_counter() - server.started:.2f} s after the start" + ("" if answer else ", empty"))
    print(f"  indexed: {server.seconds_to_index():.2f} s")
    settle(server, edited[0])
    print(f"  every finding of the first file: {time.perf_counter() - server.started:.2f} s")
    server.close(edited[0])
    time_requests(server, asked, partial(settle, server))
    time_colours(server, asked + edited)
    for path in edited:
        server.open(path)
        settle(server, path)
        first, last = type_lines(server, path, arguments.keystrokes, arguments.pause)
        print(f"  {path.relative_to(root)}, {len(lines_of(path))} lines, {directive_count(path)} directives")
        if len(last) > 1:
            print(f"    keystroke to diagnostics: {spread(first)}\n    to the last finding: {spread(last)}")
        server.close(path)
    if arguments.edits:
        server.open(edited[0])
        sizes = []
        for _ in range(10):
            type_lines(server, edited[0], arguments.edits // 10, 0)
            sizes.append(f"{server.megabytes('VmRSS'):.0f}")
        print(f"  MB after each tenth of {arguments.edits} edits: {' '.join(sizes)}")
    print(f"  server's peak: {server.megabytes('VmHWM'):.0f} MB")
    server.stop()


def time_fortls(arguments: argparse.Namespace, root: Path, asked: list[Path]) -> None:
    print("fortls")
    with tempfile.NamedTemporaryFile("w", suffix=".json") as settings:
        json.dump({"pp_defs": dict.fromkeys(arguments.define, "1")}, settings)
        settings.flush()
        server = Server([arguments.fortls, "--disable_autoupdate", "--nthreads", "2", "--config", settings.name], root)
        print(f"  initialize: {time.perf_counter() - server.started:.2f} s")
    time_requests(server, asked, lambda path: server.ask_at("hover", path, 0, 0))
    print(f"  main process's peak: {server.megabytes('VmHWM'):.0f} MB")
    server.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fortwarp", default="fortwarp")
    parser.add_argument("--fortls", default="fortls", help="an empty name leaves it out")
    parser.add_argument("-D", dest="define", action="append", default=[], metavar="NAME")
    parser.add_argument("--keystrokes", type=int, default=150, help="in each edited file")
    parser.add_argument("--pause", type=float, default=0.08, help="seconds between keystrokes")
    parser.add_argument("--edits", type=int, default=0, help="further edits, over which memory is watched")
    parser.add_argument("--seed", type=int, default=1, help="picks the files whose names are asked about")
    arguments = parser.parse_args()
    root = arguments.folder.resolve()

    sources = sources_in(root)
    counts = {path: directive_count(path) for path in sources}
    ported = [path for path in sources if counts[path]]
    chance = random.Random(arguments.seed)
    asked = [path for files in (sources, ported) for path in chance.sample(files, min(20, len(files)))]
    # The file with the most directives, the longest one that has any, and the one nearest to 10,000 lines.
    lengths = {path: len(lines_of(path)) for path in sources}
    chosen = [
        max(sources, key=counts.__getitem__),
        max(ported or sources, key=lengths.__getitem__),
        min(sources, key=lambda path: abs(lengths[path] - 10_000)),
    ]
    print(f"{len(sources)} files, {sum(lengths.values())} lines, {os.cpu_count()} cores")
    time_fortwarp(arguments, root, asked, list(dict.fromkeys(chosen)))
    if arguments.fortls:
        time_fortls(arguments, root, asked)


if __name__ == "__main__":
    main()
