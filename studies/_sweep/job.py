"""Runs a chunk of a sweep's cases, and reduces each run to its outputs and metrics."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import collected
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.time_limit import overdue, time_limit
from shaftnet.core._base.variable import Variable, decode_name, matching

from .._runners.base import ModelRunner, Recording
from .._runners.metrics import METRIC_FUNCTIONS, AnyMetric, Metric, in_unit_of
from .._vehicle_summary import UNITS, SummaryMetric, check_vehicle, is_summarised, summary_between
from .digest import code_identity, digest_of

IMPACT = ".impact"
_IMPACT_MEANING = "It comes from a rigid impact, and so depends on the step"


@dataclass(frozen=True)
class ChunkResult:
    """The results of a chunk's cases, numbered from 0."""

    columns: Mapping[str, NDArray[Any]]
    failures: Mapping[int, str]
    warnings: Mapping[int, str]
    seconds: float = 0.0


def _metric_problems(metrics: Any, outputs: Mapping[str, Variable]) -> Iterable[str]:
    if not isinstance(metrics, Mapping):
        example = '{"heat": final("links.clutch.loss")}'
        yield f"metrics = {short_repr(metrics)}: give a dict, as {example}"
        return
    for name, metric in metrics.items():
        if not isinstance(name, str) or not name.strip():
            yield f"metric {short_repr(name)}: give it a name, in quotes"
        elif any(metric is maker for maker in METRIC_FUNCTIONS):
            yield f'metric {name!r}: say of which output, as in {metric.__name__}("parts.a.speed")'
        elif not isinstance(metric, Metric) and not callable(metric):
            yield (
                f"metric {name!r} = {short_repr(metric)}: give a function of the result, or one of "
                "final, peak, highest, lowest and time_to from shaftnet.studies"
            )
        elif isinstance(metric, Metric) and metric.variable not in outputs:
            variable = metric.variable
            yield f"metric {name!r}: no output is named {variable!r}; {suggest(variable, outputs)}"


def _measure(name: str, function: Callable[[xr.Dataset], Any], result: xr.Dataset) -> float:
    try:
        value = function(result)
    except Exception as error:
        raise SimulationError(f"metric {name!r}: {type(error).__name__}: {error}") from None
    try:
        return float(np.asarray(value).item())
    except (TypeError, ValueError):
        shape = getattr(value, "shape", ())
        given = f"{math.prod(shape)} values" if shape else short_repr(value)
        raise SimulationError(
            f"metric {name!r}: returned {given}; return one number, such as a .max() or a .mean()"
        ) from None


class Job:
    """What a worker needs to run any chunk: the model's runner, and what to keep of each run."""

    def __init__(
        self,
        runner: ModelRunner,
        outputs: Iterable[str] | None,
        metrics: Mapping[str, AnyMetric] | None,
        timeout: float | None = None,
    ) -> None:
        """With a `timeout` (s), each chunk must be one case."""
        self.runner, self.timeout = runner, timeout
        metrics = {} if metrics is None else metrics
        if problems := list(_metric_problems(metrics, runner.outputs)):
            raise ModelError(*problems)
        self._metrics = {
            name: in_unit_of(runner.outputs[m.variable], m)
            for name, m in metrics.items()
            if isinstance(m, Metric)
        }
        self._figures = {n: m.figure for n, m in metrics.items() if isinstance(m, SummaryMetric)}
        self._functions = {
            name: m for name, m in metrics.items() if not isinstance(m, Metric | SummaryMetric)
        }
        self._summarised = [
            n for n in runner.outputs if self._figures and is_summarised(decode_name(n))
        ]
        if self._figures:
            check_vehicle(self._summarised)
        self._patterns = outputs = list(outputs) if isinstance(outputs, Iterator) else outputs
        if outputs is None:
            outputs = [] if metrics else runner.default_outputs or ["*"]
        kept = matching(outputs, runner.outputs, "output")
        self.series = [variable for name, variable in runner.outputs.items() if name in kept]
        self.numbers: list[Variable] = []
        for name, metric in metrics.items():
            if not isinstance(metric, Metric):
                unit = UNITS.get(self._figures.get(name, "")) or None
                self.numbers.append(Variable(name, "output", unit=unit))
                continue
            self.numbers.append(metric.described(name, runner.outputs[metric.variable]))
            if metric.is_extreme:
                flag = Variable(name + IMPACT, "output", meaning=_IMPACT_MEANING, is_boolean=True)
                self.numbers.append(flag)
        read = [metric.variable for metric in self._metrics.values() if not metric.is_extreme]
        read += self._summarised
        self._read = list(dict.fromkeys([variable.name for variable in self.series] + read))
        self._watched = list({m.variable: None for m in self._metrics.values() if m.is_extreme})

    @property
    def shares_threads(self) -> bool:
        return self.runner.shares_threads and not self._functions

    @property
    def bytes_per_case(self) -> int:
        return 8 * len(self.runner.grid.times) * (len(self._read) + 1)

    def digest(self, values: Array) -> str:
        """A hash that is equal for two sweeps if one may resume from the other."""
        patterns = [self._patterns] if isinstance(self._patterns, str) else self._patterns
        own: dict[str, object] = {
            "cases": ([field.name for field in self.runner.fields], values.tobytes()),
            # Not the names that they match, since a later version may have more outputs.
            "outputs": None if patterns is None else sorted(patterns),
            "metrics": {n: (m.kind, m.variable, m.level) for n, m in self._metrics.items()},
            "functions": {name: code_identity(f) for name, f in self._functions.items()},
        }
        if self._figures:
            own["figures"] = self._figures
        return digest_of(self.runner.stated() | own)

    def run(self, values: Array) -> ChunkResult:
        started = time.perf_counter()
        columns: dict[str, NDArray[Any]] = {name: np.zeros(len(values)) for name in self._functions}

        def inspect(case: int, result: xr.Dataset) -> None:
            swept = zip(self.runner.fields, values[case], strict=True)
            result = result.assign_coords({f.name: v for f, v in swept if f.name not in result})
            for name, function in self._functions.items():
                columns[name][case] = _measure(name, function, result)

        recording = Recording(self._read, self._watched, inspect if self._functions else None)
        with time_limit(self.timeout):
            batch = self.runner.run(values, recording)
            if reason := overdue():
                batch.failures.setdefault(0, reason)
        columns |= {variable.name: batch.series[variable.name] for variable in self.series}
        for name, metric in self._metrics.items():
            if metric.is_extreme:
                extremes = batch.extremes[metric.variable]
                columns[name], columns[name + IMPACT] = metric.of_extremes(extremes)
            else:
                series = batch.series[metric.variable]
                columns[name] = metric.of_series(self.runner.grid.times, series)
        columns |= {name: np.full(len(values), np.nan) for name in self._figures}
        for case in set(range(len(values))) - batch.failures.keys() if self._figures else ():
            first, last = (
                {name: float(batch.series[name][case, row]) for name in self._summarised}
                for row in (0, -1)
            )
            with collected() as doubts:
                summary = summary_between(first, last)
            if doubts:
                batch.warnings.setdefault(case, doubts[0])
            for name, figure in self._figures.items():
                columns[name][case] = summary.get(figure, np.nan)
        return ChunkResult(columns, batch.failures, batch.warnings, time.perf_counter() - started)
