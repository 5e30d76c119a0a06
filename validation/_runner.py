"""Exports each case as an FMU, steps it in FMPy, and applies its checks."""

import hashlib
import platform
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import xarray as xr

from shaftnet.core import ShaftNetwork
from shaftnet.fmus import export_fmu, simulate_fmu

from . import _brakes, _clutches, _differentials, _gears, _sources, _springs
from ._case import Case
from ._grid import Grid
from ._outcomes import CaseOutcome, CheckOutcome, Validation

RATES = (30, 60, 1000)

FAMILIES: Mapping[str, Sequence[Case]] = {
    "Shafts and gears": _gears.CASES,
    "Clutches": _clutches.CASES,
    "Differentials": _differentials.CASES,
    "Brakes and drag": _brakes.CASES,
    "Torque curves and driven parts": _sources.CASES,
    "Springs": _springs.CASES,
}

# The packages that build, step or judge the FMUs.
_PACKAGES = ("shaftnet", "fmpy", "ziglang", "numpy")

Progress = Callable[[str, int, int], None]


def run_validation(progress: Progress | None = None) -> Validation:
    """Run every case as a native FMU in FMPy, at 30 Hz, 60 Hz and 1 kHz.

    After each case, `progress` gets its title, the number of cases done, and their total.
    """
    return run_families(FAMILIES, progress)


def run_families(
    families: Mapping[str, Sequence[Case]], progress: Progress | None = None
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
        rates=RATES,
        started=started,
        seconds=time.perf_counter() - clock,
        platform=platform.platform(),
        versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
    )


def _run_case(family: str, case: Case) -> CaseOutcome:
    digest = None
    try:
        with tempfile.TemporaryDirectory(prefix="shaftnet-") as directory:
            fmu = _export(case, Path(directory))
            digest = hashlib.sha256(fmu.read_bytes()).hexdigest()
            results = {rate: _simulate(case, fmu, rate) for rate in RATES}
        return CaseOutcome(family, case, digest, checks=judge(case, results))
    except Exception as error:  # A case that cannot run is a miss, and the others still run.
        return CaseOutcome(family, case, digest, failure=f"{type(error).__name__}: {error}")


def _export(case: Case, directory: Path) -> Path:
    network = ShaftNetwork(parts=case.parts, links=case.links, name=case.name)
    return export_fmu(network, directory / "case.fmu", runtime="native", platforms=["host"])


def _simulate(case: Case, fmu: Path, rate: int) -> xr.Dataset:
    inputs = {name: signal.table() for name, signal in case.inputs.items()}
    return simulate_fmu(fmu, duration=case.duration, step=1 / rate, inputs=inputs)


def judge(case: Case, results: Mapping[int, xr.Dataset]) -> tuple[CheckOutcome, ...]:
    """Apply the case's checks to its run at each rate."""
    grids = {rate: Grid.spanning(case.duration, rate) for rate in results}
    for rate, result in results.items():
        rows, expected = result.sizes["time"], grids[rate].steps + 1
        if rows != expected:
            raise ValueError(f"the run at {rate} Hz has {rows} rows, expected {expected}")
    return tuple(
        CheckOutcome(
            check.label,
            check.basis,
            check.plot,
            {rate: check.compare(result, grids[rate]) for rate, result in results.items()},
        )
        for check in case.all_checks
    )
