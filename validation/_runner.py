"""Exports each case as FMUs, steps them in FMPy, and applies its checks."""

import platform
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import xarray as xr

from shaftnet.core._files import FilePath

from ._case import Case, Contrast
from ._catalogue import select
from ._checks import Check, Comparison
from ._grid import Grid, Run
from ._inputs import Input, Table
from ._outcomes import CaseOutcome, CheckOutcome, Validation
from ._rigs import SCENE, Built

# The packages that build, step or judge the FMUs.
_PACKAGES = ("shaftnet", "fmpy", "ziglang", "pythonfmu", "mujoco-core", "numpy", "scipy")

Progress = Callable[[str, int, int], None]


def run_validation(
    progress: Progress | None = None, *, full: bool = False, reference: FilePath | None = None
) -> Validation:
    """Run the cases as FMUs in FMPy, and compare them with their known answers.

    `full` adds the long cases, and `reference` those that need the outside data in that folder;
    a folder without the data raises ModelError before anything runs. After each case, `progress`
    gets its title, the number of cases done, and their total.
    """
    families, left_out = select(full, None if reference is None else Path(reference))
    return run_families(families, progress, left_out)


def run_families(
    families: Mapping[str, Sequence[Case]],
    progress: Progress | None = None,
    left_out: Mapping[str, str] | None = None,
) -> Validation:
    started, clock = datetime.now(UTC), time.perf_counter()
    total = sum(map(len, families.values()))
    outcomes = []
    for family, cases in families.items():
        for case in cases:
            outcomes.append(_run_case(family, case))
            if progress:
                progress(case.title, len(outcomes), total)
    return Validation(
        cases=tuple(outcomes),
        left_out=left_out or {},
        started=started,
        seconds=time.perf_counter() - clock,
        platform=platform.platform(),
        versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
    )


def _run_case(family: str, case: Case) -> CaseOutcome:
    digest = None
    try:
        with tempfile.TemporaryDirectory(prefix="shaftnet-") as directory:
            built = case.rig.build(case.model, Path(directory))
            digest = built.fmu_sha256
            results = {run: simulate(case, built, run) for run in case.rig.runs}
            contrasted = None
            if case.contrast:
                contrasted = _simulate_contrast(case.contrast, case.duration, Path(directory))
        return CaseOutcome(family, case, digest, checks=judge(case, results, contrasted))
    except Exception as error:  # A case that cannot run is a miss, and the others still run.
        return CaseOutcome(family, case, digest, failure=f"{type(error).__name__}: {error}")


def _tables(inputs: Mapping[str, Input]) -> dict[str, Table]:
    return {name: signal.table() for name, signal in inputs.items()}


def simulate(case: Case, built: Built, run: Run) -> xr.Dataset:
    inputs = _tables(case.inputs)
    return built.simulate(run, duration=case.duration, inputs=inputs, outputs=case.outputs)


def _simulate_contrast(contrast: Contrast, duration: float, folder: Path) -> xr.Dataset:
    built = SCENE.build(contrast.scene, folder)
    result = built.simulate(contrast.run, duration=duration, inputs=_tables(contrast.inputs))
    return xr.Dataset({name: result[own] for name, own in contrast.names.items()})


def judge(
    case: Case, results: Mapping[Run, xr.Dataset], contrasted: xr.Dataset | None = None
) -> tuple[CheckOutcome, ...]:
    """Apply the case's checks to each of its runs, and those that are drawn to its contrast."""
    grids = {run: Grid.spanning(case.duration, run) for run in results}
    for run, result in results.items():
        rows, expected = result.sizes["time"], grids[run].steps + 1
        if rows != expected:
            raise ValueError(f"the run at {run} has {rows} rows, expected {expected}")

    def contrast(check: Check) -> Comparison | None:
        if contrasted is None or case.contrast is None or not check.plot:
            return None
        return check.compare(contrasted, Grid.spanning(case.duration, case.contrast.run))

    return tuple(
        CheckOutcome(
            check.label,
            check.basis,
            check.plot,
            {run: check.compare(result, grids[run]) for run, result in results.items()},
            contrast(check),
        )
        for check in case.all_checks
    )
