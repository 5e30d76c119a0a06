"""Measures speed, scaling and endurance, and prints each figure beside its target as Markdown."""

import argparse
import importlib
import pkgutil
import sys
import time
from pathlib import Path

from ._harness.timing import MISSES, Options, cpu_time


def _part_names() -> list[str]:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    return [m.name for m in modules if not m.ispkg and not m.name.startswith("_")]


def main() -> None:
    names = _part_names()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(names)}; all by default")
    parser.add_argument("--only", default="", metavar="WORD", help="only the cases named with it")
    parser.add_argument("--repeats", type=int, help="runs to take the fastest of")
    parser.add_argument("--quick", action="store_true", help="smaller and shorter cases")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a machine in other use")
    given = parser.parse_args()
    if unknown := [name for name in given.parts if name not in names]:
        parser.error(f"no part is named {unknown[0]!r}; use one of {', '.join(names)}")
    if given.repeats is not None and given.repeats < 1:
        parser.error("give 1 or more repeats")

    clock = cpu_time if given.cpu else time.perf_counter
    options = Options(clock, given.only, given.repeats, given.quick)
    for name in given.parts or names:
        part = importlib.import_module(f"{__package__}.{name}")
        print(f"## {name}\n\n{(part.__doc__ or '').splitlines()[0]}\n", flush=True)
        part.report(options)
    if MISSES:
        sys.exit(f"Figures that miss their targets, in bold: {len(MISSES)}")


if __name__ == "__main__":
    main()
