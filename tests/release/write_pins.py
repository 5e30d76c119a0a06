"""Pins the installed shaftnet, which must be the release itself.

    cd tests && python -m release.write_pins NAME

First put files in NAME/files that use each key which no earlier release's files use.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from shaftnet import ModelError, ShaftNetwork
from shaftnet.fmus import Scene, export_fmu

from . import exports, keys, stored, surface
from .pins import FIRST, RELEASES, write_json, write_lines

SIGNALS = 10
# The description of a library's signal that its page leaves out, and so does not promise.
INTERNAL = re.compile(r"Internal\. ")
SAVED = (("sources", ".json"), ("vibration", ".toml"), ("controls", ".toml"))


def _rounded(values):
    return [float(f"{value:.12g}") for value in values]


def _networks(scene):
    return {name: m.network for name, m in scene._layout.subsystems.items() if m.network}


def write_files(files):
    """The files that shaftnet itself writes."""
    for name, suffix in SAVED:
        ShaftNetwork.load(files / f"{name}.toml").save(files / f"{name}-saved{suffix}")
    line = "simulate drive.toml --duration 2 --step 0.25 -o drive-result.csv"
    command = [sys.executable, "-m", "shaftnet", *line.split()]
    subprocess.run(command, cwd=files, check=True, capture_output=True)


def write_exports(release, scratch):
    """An SSP's native members carry their own solver, so no later version can change them. Each is
    kept as the Python-runtime FMU of the same network, once that gives the same numbers."""
    shutil.rmtree(release / "exports", ignore_errors=True)
    (real := scratch / "real").mkdir()
    exports.export_all(release / "files", real)
    for archive in sorted(real.iterdir()):
        unpacked = exports.unpack(archive, scratch / "unpacked" / archive.name)
        if archive.suffix == ".ssp":
            scene = Scene.load(release / "files" / exports.SOURCES[archive.name])
            for name, network in _networks(scene).items():
                [member] = unpacked.glob(f"resources/*_{name}.fmu")
                shutil.rmtree(member)
                exports.unpack(export_fmu(network, scratch / "member.fmu", "python"), member)
        kept = release / "exports" / archive.name.replace(".", "-")
        exports.keep_text(unpacked, kept)
        outputs = exports.final_outputs(archive)
        rebuilt = exports.final_outputs(exports.rebuild(kept, scratch / archive.name))
        np.testing.assert_equal(rebuilt, outputs)
        # Those that are left out are 0.
        moved = {name: value for name, value in outputs.items() if value}
        write_json(kept / "outputs.json", dict(zip(moved, _rounded(moved.values()), strict=True)))


def _kind(path):
    for kind in ("network", "scene"):
        try:
            stored.load(path, kind)
        except ModelError as error:
            refusal = error
        else:
            return kind
    if "[[cases]]" not in path.read_text("utf-8"):
        raise refusal
    return "cases"


def _samples(path, kind, result):
    """A spread of the signals that move. For a scene, also an estimate of each one's step error."""
    signals = {n: v.values for n, v in result.data_vars.items() if v.dims == ("time",)}
    moving = [name for name, values in signals.items() if np.ptp(values.astype(float)) > 1e-4]
    chosen = moving[:: max(1, len(moving) // SIGNALS)]
    pins = {name: {"values": _rounded(result[name].values)} for name in chosen}
    if kind == "scene":
        finer = stored.simulate(path, kind, refined=4)
        for name, pin in pins.items():
            # A first-order error at step h is 4/3 of the difference between h and h/4.
            error = 4 / 3 * np.abs(finer[name].values - np.array(pin["values"])).max()
            pin["stepError"] = float(f"{error:.2g}")
    return pins


def write_results(release, scratch):
    shutil.copytree(release / "files", scratch, dirs_exist_ok=True)
    kinds, names, numbers = {}, {}, {}
    for file in sorted((release / "files").iterdir()):
        if file.suffix not in (".toml", ".json"):
            continue
        kinds[file.name] = kind = _kind(path := scratch / file.name)
        if kind == "cases":
            continue
        result = stored.simulate(path, kind)
        internal = [n for n in result if INTERNAL.match(result[n].attrs.get("description", ""))]
        result = result.drop_vars(internal)
        numbers |= {f"{file.name} {n}": pin for n, pin in _samples(path, kind, result).items()}
        if file.stem.endswith("-saved"):
            continue
        groups = stored.result_names(result)
        for naming in ("flat", "structured"):
            groups |= stored.fmu_names(stored.load(path, kind), naming, scratch)
        for key, group in groups.items():
            if promised := [name for name in group if name not in internal]:
                names[f"{file.name} {key}"] = " ".join(promised)
    write_lines(release / "files.txt", kinds)
    write_lines(release / "variables.txt", names)
    write_json(release / "numbers.json", numbers)


def write_checkpoint(release, scratch):
    stored.sweep_with(checkpoint := scratch / "sweep.checkpoint")
    with np.load(checkpoint) as arrays:
        write_json(release / "checkpoint.json", {k: v.tolist() for k, v in arrays.items()})


def write_whole_sweep(release, scratch):
    result = stored.sweep_of_all_outputs(checkpoint=(path := scratch / "whole"))
    with np.load(path) as arrays:
        checkpoint = [array.tolist() for array in arrays.values()]
    write_json(release / "sweep.json", {"checkpoint": checkpoint, "result": result.to_dict()})


def main(name):
    release = Path(__file__).parent / name
    if release == FIRST or not (release / "files").is_dir():
        sys.exit(f"{name}: name a new release, and put its files in {release / 'files'}")
    write_files(release / "files")
    write_lines(release / "python.txt", surface.python_names())
    write_lines(release / "command-line.txt", surface.command_line())
    with tempfile.TemporaryDirectory() as scratch:
        write_checkpoint(release, Path(scratch))
        write_whole_sweep(release, Path(scratch))
        write_exports(release, Path(scratch))
        write_results(release, Path(scratch))
    if unused := keys.unused_keys({release, *RELEASES}):
        sys.exit(f"no stored file uses {', '.join(unused)}; add them to {release / 'files'}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)
    main(*sys.argv[1:])
