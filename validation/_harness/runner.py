"""Exports one case as FMUs, steps them in FMPy, and applies its checks."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import xarray as xr

from .case import Case, Contrast
from .checks import Basis, Check, Only
from .grid import ONCE, CaseGrid, RunSpec
from .inputs import CaseInput, Samples
from .outcomes import CheckOutcome
from .rigs import SCENE, BuiltModel


def run_case(case: Case) -> tuple[dict[str, str], tuple[CheckOutcome, ...], str | None]:
    """Its FMUs' hashes, and its checks or else why it could not be run."""
    hashes: dict[str, str] = {}
    runs = dict.fromkeys(
        [*case.judged_runs, *(r for study in case.convergence for r in study.runs)]
    )
    try:
        with tempfile.TemporaryDirectory(prefix="shaftnet-") as directory:
            results: dict[RunSpec, xr.Dataset] = {}
            for settings in dict.fromkeys(run.settings for run in runs):
                folder = Path(tempfile.mkdtemp(dir=directory))
                built = case.rig.build(case.model | dict(settings), folder)
                results |= {r: simulate(case, built, r) for r in runs if r.settings == settings}
                for name, digest in built.hashes().items():
                    hashes[" ".join([name, *(str(value) for _, value in settings)])] = digest
            contrasted = None
            if case.contrast:
                contrasted = simulate_contrast(case.contrast, case.duration, Path(directory))
        checks = judge(case, {run: results[run] for run in case.judged_runs}, contrasted)
        return hashes, (*checks, *_judge_orders(case, results)), None
    except Exception as error:  # A case that cannot run is a miss, and the others still run.
        return hashes, (), f"{type(error).__name__}: {error}"


def _tables(inputs: Mapping[str, CaseInput]) -> dict[str, Samples]:
    return {name: signal.table() for name, signal in inputs.items()}


def simulate(case: Case, built: BuiltModel, run: RunSpec) -> xr.Dataset:
    inputs = _tables(case.inputs)
    return built.simulate(run, duration=case.duration, inputs=inputs, outputs=case.outputs)


def simulate_contrast(contrast: Contrast, duration: float, folder: Path) -> xr.Dataset:
    built = SCENE.build(contrast.scene, folder)
    result = built.simulate(contrast.run, duration=duration, inputs=_tables(contrast.inputs))
    return xr.Dataset(
        {name: result.variables[own] for name, own in contrast.names.items()}, result.coords
    )


def judge(
    case: Case, results: Mapping[RunSpec, xr.Dataset], contrasted: xr.Dataset | None = None
) -> tuple[CheckOutcome, ...]:
    """Apply the case's checks to each of its runs, and those that are drawn to its contrast."""
    grids = _grids(case, results)

    def outcome(entry: Check | Only) -> CheckOutcome:
        check, runs = (entry.check, entry.runs) if isinstance(entry, Only) else (entry, results)
        by_run = {run: check.compare(results[run], grids[run]) for run in results if run in runs}
        contrast = None
        if contrasted is not None and case.contrast and check.plot:
            contrast = check.compare(
                contrasted, CaseGrid.spanning(case.duration, case.contrast.run)
            )
        return CheckOutcome(check.label, check.basis, check.plot, by_run, contrast)

    for entry in case.checks:
        if isinstance(entry, Only) and not (entry.runs and set(entry.runs) <= {*case.judged_runs}):
            raise ValueError(f"{entry.check.label} is for runs that the case does not make")
    return tuple(found for found in map(outcome, case.all_checks) if found.by_run)


def _grids(case: Case, results: Mapping[RunSpec, xr.Dataset]) -> dict[RunSpec, CaseGrid]:
    grids = {run: CaseGrid.spanning(case.duration, run) for run in results}
    for run, result in results.items():
        if case.rig.is_series and (rows := result.sizes["time"]) != grids[run].steps + 1:
            raise ValueError(f"the run at {run} has {rows} rows, expected {grids[run].steps + 1}")
    return grids


def _judge_orders(case: Case, results: Mapping[RunSpec, xr.Dataset]) -> Iterator[CheckOutcome]:
    for study in case.convergence:
        fit = study.fit(results, _grids(case, results))
        yield CheckOutcome(study.label, Basis.ORDER, True, {ONCE: study.compare(fit)}, fit=fit)
