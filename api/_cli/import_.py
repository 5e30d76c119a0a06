"""`shaftnet import`."""

import re
from pathlib import Path

import tomli_w

from shaftnet.core import ModelError
from shaftnet.core._base.files import read_text, write_atomically
from shaftnet.fmus import Scene
from shaftnet.fmus._unreal.level import Level

from .commands import Import
from .targets import check_writable
from .terminal import warn

_HEADING = "# Imported from Unreal by shaftnet. The level's floors and collisions are left out."
_MOST_BYTES = 500e6
# tomli_w gives each number of a vector a line of its own.
_VECTOR = re.compile(r"\[\n((?: +[-+.e\d]+,\n)+) *\]")


def run(args: Import) -> None:
    output = args.output or Path(args.level.stem + ".toml")
    if output.suffix.lower() != ".toml":
        raise ModelError(f"{output}: end a scene's name in .toml")
    text = read_text(args.level, _MOST_BYTES)
    check_writable(output)
    try:
        level = Level(text)
        if "bodies" in level.scene:
            # So that what is written will load.
            Scene(**level.scene)
        else:
            level.notes.append("the scene has no body yet; add `bodies`")
    except ModelError as error:
        raise error.within(str(args.level)) from None
    comments = "".join(f"# {note}\n" for note in level.notes)
    tables = _VECTOR.sub(lambda m: f"[{' '.join(m[1].split())[:-1]}]", tomli_w.dumps(level.scene))
    write_atomically(output, f"{_HEADING}\n{comments}\n{tables}".encode())
    for note in level.notes:
        warn(f"{args.level}: {note}")
    print(f"wrote {output}")
