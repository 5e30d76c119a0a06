"""What every part shares: its options, taking the fastest of several runs, and tables."""

import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

Clock = Callable[[], float]

# The figures so far that missed their targets.
MISSES: list[str] = []


@dataclass(frozen=True)
class Options:
    clock: Clock = time.perf_counter
    only: str = ""  # a word in the names of the cases to run
    repeats: int | None = None  # in place of the part's own number
    quick: bool = False


def cpu_time() -> float:
    """Of this process and the children that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def timed(clock: Clock, action: Callable[[], object]) -> float:
    start = clock()
    action()
    return clock() - start


def fastest(runs: Sequence[Callable[[], float]], repeats: int) -> list[float]:
    """The runs take turns, so that other load on the machine falls on all alike."""
    rounds = [[run() for run in runs] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def judged(
    figure: float, form: str = ".1f", *, least: float = -math.inf, most: float = math.inf
) -> str:
    """The figure as text, in bold if it misses its target."""
    text = format(figure, form)
    if least <= figure <= most:
        return text
    MISSES.append(text)
    return f"**{text}**"


def peak_megabytes(job: Callable[[int], object], size: int, most: float) -> str:
    """The most that a new process holds for `job(size)`, imports included. Linux keeps that."""
    if sys.platform != "linux":
        return "not measured"
    code = f"from {job.__module__} import {job.__name__} as job; job({size}); "
    code += "print(open('/proc/self/status').read())"
    root = Path(__file__).parents[2]
    status = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True)
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", status)
    return judged(int(kibibytes) * 1024 / 1e6, ".0f", most=most)


def three_digits(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 99.95 else f"{figure:#.3g}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown."""
    table = [headings, ["---"] * len(headings), *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        print("|", " | ".join(map(str.ljust, cells, widths)), "|")
    print(flush=True)
