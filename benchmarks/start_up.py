"""Starting Python and importing, beside `import numpy, pydantic`."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from ._harness.timing import Options, fastest, judged, print_table, timed

_MOST_RATIO = 2
_STATEMENTS = (
    "import numpy, pydantic",
    "import numpy; from pydantic import BaseModel, Field",
    "import shaftnet",
    "from shaftnet import ShaftNetwork",
)
_COMMANDS = {
    **{statement: ("-c", statement) for statement in _STATEMENTS},
    "shaftnet --help": ("-m", "shaftnet", "--help"),
}


def report(options: Options) -> None:
    with tempfile.TemporaryDirectory(prefix="shaftnet-") as folder:
        # An installed package has its bytecode; a checkout may not.
        variables = os.environ | {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
        run = partial(subprocess.run, env=variables, check=True, stdout=subprocess.DEVNULL)
        starts = [partial(run, [sys.executable, *words]) for words in _COMMANDS.values()]
        for start in starts:
            start()
        runs = [partial(timed, options.clock, start) for start in starts]
        times = fastest(runs, options.repeats or 15)
    print_table(
        ["Command", "Time, ms", f"Ratio (< {_MOST_RATIO})"],
        (
            [
                f"`{name}`",
                f"{seconds * 1e3:.0f}",
                judged(seconds / times[0], ".2f", most=_MOST_RATIO),
            ]
            for name, seconds in zip(_COMMANDS, times, strict=True)
        ),
    )
