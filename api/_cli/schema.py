"""`shaftnet schema`. The schema itself is written by `python -m docgen`."""

from pathlib import Path

from shaftnet.core import ModelError
from shaftnet.core._base.files import write_atomically

from .commands import Schema

_INSTALLED = Path(__file__).parents[1] / "schema.json"
_TITLE = b'"title": "A shaftnet '


def run(args: Schema) -> None:
    if output := args.output:
        # `-o car.json` is an easy slip for "the schema of this model".
        if output.is_file() and output.stat().st_size and _TITLE not in output.read_bytes():
            raise ModelError(f"{output}: holds something other than this schema; name another file")
        write_atomically(output, _INSTALLED.read_bytes())
    if args.path:
        print(_INSTALLED)
    elif not output:
        print(_INSTALLED.read_text("ascii"), end="")
