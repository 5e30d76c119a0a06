"""`shaftnet sweep`"""

import re
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import typer
import xarray as xr

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import write_atomically
from shaftnet.core._base.units import is_quantity, split_quantity
from shaftnet.core._timeseries.csv_files import csv_bytes
from shaftnet.core._timeseries.input_timing import duration_for, timed_inputs
from shaftnet.fmus._scenes.load import load
from shaftnet.studies._runners.base import ModelRunner
from shaftnet.studies._runners.choose import runner_for
from shaftnet.studies._runners.metrics import METRIC_FUNCTIONS, AnyMetric
from shaftnet.studies._sweep.designs import read_cases
from shaftnet.studies._sweep.results import DONE, FAILURE

from .. import studies
from .commands import Sweep
from .tables import input_table
from .targets import check_table_name, check_writable
from .terminal import parse_number
from .variables import warn_of_plain_numbers

_METRIC = re.compile(r"(?:(?P<name>[^=(]+)=)?\s*(?P<kind>\w+)\((?P<arguments>.+)\)\s*")
_KINDS = [maker.__name__ for maker in METRIC_FUNCTIONS]
_MOST_POINTS = 10_000_000
_INTERRUPTED = 130


def _assignments(option: str, texts: Iterable[str], example: str) -> dict[str, str]:
    found = {}
    for text in texts:
        name, equals, value = (piece.strip() for piece in text.rpartition("="))
        if not equals:
            raise ModelError(
                f"{option} {short_repr(text)}: give a name and values, as in {example}"
            )
        if name in found:
            raise ModelError(f"{option} {name}: is given twice; keep one")
        found[name] = value
    return found


def _value(option: str, name: str, text: str, runner: ModelRunner) -> float | str:
    is_word = name in runner.texts or (runner.words(name) and re.search(r"[^\W\d]", text))
    return text.strip() if is_word else _number(option, name, text, runner)


def _number(option: str, name: str, text: str, runner: ModelRunner) -> float:
    unit = runner.field(name).unit if is_quantity(text) else None
    return parse_number(f"{option} {name}", text, unit)


def _check_units(name: str, text: str) -> None:
    """In 800,1200rpm the first was surely meant in rpm too."""
    values = text.split(":")[:2] if ":" in text else text.split(",")
    bare = [value for value in values if not split_quantity(value) and value.strip(" 0.")]
    if bare and any(map(is_quantity, values)):
        raise ModelError(f"--vary {name} = {short_repr(text)}: give {bare[0]} its unit too")


def _grid_axis(name: str, text: str, runner: ModelRunner) -> list[float | str]:
    if ":" not in text or name in runner.texts:
        return [_value("--vary", name, value, runner) for value in text.split(",")]
    label = f"--vary {name}"
    *texts, last = text.split(":")
    ends = [_number("--vary", name, end, runner) for end in texts]
    count = 0.0 if is_quantity(last) else parse_number(label, last)
    if len(ends) != 2 or not count.is_integer() or not 2 <= count <= _MOST_POINTS:
        raise ModelError(
            f"{label} = {short_repr(text)}: give FIRST:LAST:COUNT, as 2:4:5, or add --samples"
        )
    # The 0.3 that a user looks up, and not 0.30000000000000004.
    return [float(f"{value:.15g}") for value in np.linspace(ends[0], ends[1], int(count))]


def _cases(args: Sweep, runner: ModelRunner) -> dict[str, list[Any]] | list[dict[str, Any]]:
    varied = _assignments("--vary", args.varied or (), "gear.ratio=2,3,4")
    if bool(varied) == bool(args.case_table) or (args.samples is not None and not varied):
        raise ModelError(
            "give either --vary NAME=VALUES, with or without --samples, or --cases FILE"
        )
    if args.case_table:
        return read_cases(args.case_table, runner)
    for name, text in varied.items():
        if runner.words(name) is None:
            _check_units(name, text)
    if args.samples is None:
        return {name: _grid_axis(name, text, runner) for name, text in varied.items()}
    ranges: dict[str, Any] = {}
    for name, text in varied.items():
        if text.count(":") != 1:
            raise ModelError(f"--vary {name} = {short_repr(text)}: with --samples, give LOW:HIGH")
        ranges[name] = tuple(_number("--vary", name, end, runner) for end in text.split(":"))
    return studies.latin_hypercube(ranges, args.samples, seed=args.seed)


def _metrics(texts: Iterable[str]) -> dict[str, AnyMetric]:
    metrics: dict[str, AnyMetric] = {}
    for text in texts:
        if text.strip().lower() == "vehicle":
            metrics |= studies.vehicle_metrics()
            continue
        match = _METRIC.fullmatch(text)
        if not match or match["kind"] not in _KINDS:
            raise ModelError(
                f"--metric {short_repr(text)}: give NAME=KIND(OUTPUT), as in "
                f"'heat=final(links.clutch.loss)', with one of {', '.join(_KINDS)}"
            )
        arguments: list[Any] = [match["arguments"].strip()]
        if match["kind"] == "time_to":
            variable, comma, level = match["arguments"].rpartition(",")
            if not comma:
                raise ModelError(f"--metric {short_repr(text)}: give time_to(OUTPUT, LEVEL)")
            value = level.strip() if is_quantity(level) else parse_number("--metric: level", level)
            arguments = [variable.strip(), value]
        if (name := (match["name"] or text).strip()) in metrics:
            raise ModelError(f"--metric {name}: is given twice; name each its own way")
        metrics[name] = getattr(studies, match["kind"])(*arguments)
    return metrics


def _csv(result: xr.Dataset) -> bytes:
    """A row for each case, or for each case and time if outputs were recorded."""
    order = [*result[DONE].dims, *(["time"] if "time" in result.dims else [])]
    sizes = {name: result.sizes[name] for name in order}
    leading = [name for name in result.coords if name != "time"]
    names = list(map(str, dict.fromkeys([*leading, *order, *result.data_vars])))
    variables: Any = result.variables
    return csv_bytes(names, [variables[name].set_dims(sizes).values.ravel() for name in names])


def _check_output(args: Sweep, names: Iterable[str]) -> None:
    if output := args.output:
        check_writable(output, [args.model, args.input_table, args.case_table])
        check_table_name(output)
        if output.suffix.lower() == ".nc":
            from shaftnet.core._timeseries.netcdf_files import check_names

            check_names(names)


def run(args: Sweep) -> None:
    model = load(args.model, args.cycle)
    runner, metrics = runner_for(model), _metrics(args.metrics or ())
    _check_output(args, [*metrics, *runner.outputs])
    if not metrics and not args.record and not args.output:
        raise ModelError("say what to keep, with --metric or --record; or keep all, with -o FILE")
    table = input_table(args.input_table, runner.settable, args.columns)
    stepping = {"method": args.method, "tolerance": args.tolerance}
    given = [*(args.settings or ()), *(f"{key}={text}" for key, text in stepping.items() if text)]
    texts = _assignments("--set", given, "engine.throttle=1")
    settings = {
        runner.field(name).name: _value("--set", name, t, runner) for name, t in texts.items()
    }
    cases = _cases(args, runner)
    varied = cases if isinstance(cases, dict) else next(iter(cases))
    if both := sorted(settings.keys() & {*varied, *table}):
        raise ModelError(f"--set {both[0]}: is also varied, or in --input; keep one")
    if isinstance(model, ShaftNetwork):
        warn_of_plain_numbers(model, [*given, *(args.varied or ())])
    # Each setting joins the sweep as a field with one value, so it is applied in the same way.
    if isinstance(cases, dict):
        cases = cases | {name: [value] for name, value in settings.items()}
    else:
        cases = [case | settings for case in cases]

    table = timed_inputs(table, args.sampling.value, args.from_first_row, runner.start_time)
    checkpoint = args.output and args.output.with_name(args.output.name + ".checkpoint")
    if checkpoint:
        check_writable(checkpoint)
    result = studies.sweep(
        model,
        cases,
        parse_number("--duration", args.duration, "s")
        if args.duration
        else runner.cycle_left or duration_for(table, runner.usual_duration, runner.start_time),
        parse_number("--step", args.step, "s") if args.step else runner.usual_step,
        table,
        outputs=args.record,
        metrics=metrics,
        master=args.master and args.master.value,
        workers=args.workers,
        checkpoint=checkpoint,
        timeout=parse_number("--timeout", args.timeout, "s") if args.timeout else None,
    )
    result = result.squeeze([name for name in settings if name in result.dims])
    if args.output is None:
        sys.stdout.buffer.write(_csv(result))
    elif args.output.suffix.lower() == ".nc":
        from shaftnet.core._timeseries.netcdf_files import netcdf_bytes

        write_atomically(args.output, netcdf_bytes(result))
    else:
        write_atomically(args.output, _csv(result))
    has_failed = result[FAILURE].values != ""
    if not (result[DONE].values | has_failed).all():
        raise typer.Exit(_INTERRUPTED)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    raise typer.Exit(int(has_failed.any()))
