"""A sweep's results as they come in, as a checkpoint file, and as a Dataset."""

import io
import json
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from shaftnet.core import ModelError
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import read_bytes, write_atomically
from shaftnet.core._base.limits import MOST_RESULT_BYTES
from shaftnet.core._base.variable import Variable

from .designs import CASE, Design
from .digest import VERSION
from .job import ChunkResult, Job
from .newer_outputs import is_newer

DONE, FAILURE, WARNING = "done", "failure", "warning"
_DIGEST = "sweep"
_ANOTHER_SWEEP = "is of another sweep, whose model, cases, run, outputs or metrics differ"
_COLUMNS = "columns"
# Ends the digest of results that include some whose own digest could not be compared.
_UNCHECKED = " unchecked"


def _attributes(variable: Variable) -> dict[str, str]:
    stated = {"description": variable.meaning, "units": variable.unit}
    return {key: value for key, value in stated.items() if value}


def _labelled(variable: Variable, dims: Sequence[str], values: NDArray[Any]) -> xr.Variable:
    is_flag = variable.is_boolean and np.isin(values, (0, 1)).all()
    return xr.Variable(dims, values.astype(bool) if is_flag else values, _attributes(variable))


def _blank(variable: Variable, *shape: int) -> NDArray[Any]:
    return np.zeros(shape, bool) if variable.is_boolean else np.full(shape, np.nan)


class SweepResults:
    def __init__(self, design: Design, job: Job) -> None:
        self._design, self._job = design, job
        count, steps = len(design.values), len(job.runner.grid.times)
        names = [variable.name for variable in (*job.runner.fields, *job.series, *job.numbers)]
        names += [*job.runner.inputs, "time", CASE, DONE, FAILURE, WARNING]
        if taken := [name for name, uses in Counter(names).items() if uses > 1]:
            raise ModelError(f"{taken[0]!r} would name two things in the result; rename the metric")
        if (size := 8 * count * (steps * len(job.series) + len(job.numbers))) > MOST_RESULT_BYTES:
            raise ModelError(
                f"{count:,} cases would make {size / 1e9:.3g} GB of results, over the limit of "
                f"{MOST_RESULT_BYTES / 1e9:g}; keep fewer `outputs`, or only `metrics`"
            )
        self._columns = {v.name: _blank(v, count, steps) for v in job.series}
        self._columns |= {v.name: _blank(v, count) for v in job.numbers}
        newer = {v.name for v in job.series if is_newer(v)}
        # What this sweep has kept in every release.
        self._required = [name for name in self._columns if name not in newer] or [*self._columns]
        self._digest = job.digest(design.values)
        self.done = np.zeros(count, bool)
        self.failures: dict[int, str] = {}
        self.warnings: dict[int, str] = {}

    def add(self, cases: NDArray[np.intp], chunk: ChunkResult) -> None:
        ran = np.ones(len(cases), bool)
        ran[list(chunk.failures)] = False
        # A case whose process died brings no columns.
        for name, column in self._columns.items() if ran.any() else ():
            column[cases[ran]] = chunk.columns[name][ran]
        self.failures |= {int(cases[case]): text for case, text in chunk.failures.items()}
        self.warnings |= {int(cases[case]): text for case, text in chunk.warnings.items()}
        # Last, so that cases which an interruption leaves half written count as not run.
        self.done[cases[ran]] = True

    def _take(
        self, source: object, done: NDArray[np.bool_], columns: Mapping[str, Any], notes: Any
    ) -> None:
        """Outputs that the earlier cases lack are dropped, so that every case has the same."""
        if lacking := self._columns.keys() - columns.keys():
            warn(
                f"{source}: its cases lack {len(lacking)} newer outputs, such as {min(lacking)}, "
                "so the result leaves those out; to get them, start anew"
            )
            self._columns = {n: column for n, column in self._columns.items() if n in columns}
        for name, column in self._columns.items():
            column[done] = np.reshape(columns[name], column.shape)[done]
        self.warnings |= {case: text for case, text in notes if text and done[case]}
        self.done |= done

    def _accepts(self, digest: object, looks_alike: bool, source: object, unknown: str) -> bool:
        """Another version's digest cannot be compared, so `looks_alike` decides. That warns."""
        if digest == self._digest:
            return True
        own = self._digest.removesuffix(_UNCHECKED)
        is_comparable = not isinstance(digest, str) or digest.startswith(VERSION)
        if not (digest in (own, own + _UNCHECKED) if is_comparable else looks_alike):
            return False
        if digest != own:
            self._digest = own + _UNCHECKED
            warn(
                f"{source}: holds results from another version of shaftnet. They fit this sweep, "
                f"but their {unknown} could not be checked; if any has changed, start anew"
            )
        return True

    def resume_from(self, earlier: xr.Dataset) -> None:
        if not isinstance(earlier, xr.Dataset):
            raise ModelError(
                f"resume = {short_repr(earlier)}: give the Dataset that `sweep` returned"
            )
        whole = self.dataset()
        stated = [*whole.coords, *(name for name in self._job.runner.inputs if name in whole)]
        alike = all(n in earlier and earlier[n].variable.equals(whole[n].variable) for n in stated)
        unknown = "model, run and metrics"
        if not self._accepts(earlier.attrs.get(_DIGEST), alike, "resume", unknown):
            raise ModelError(f"resume: {_ANOTHER_SWEEP}; repeat its arguments, or leave it out")
        held = (name for name in self._columns if name in earlier)
        names = dict.fromkeys([DONE, WARNING, *self._required, *held])
        has_all = all(name in earlier and earlier[name].dims == whole[name].dims for name in names)
        if not has_all or not all(earlier[dim].equals(whole[dim]) for dim in map(str, whole.dims)):
            raise ModelError("resume: was cut or rearranged; give it as `sweep` returned it")
        columns = {name: earlier[name].values for name in names}
        notes = enumerate(columns[WARNING].ravel().tolist())
        self._take("resume", columns[DONE].ravel(), columns, notes)

    def save(self, path: Path) -> None:
        notes = {
            _DIGEST: self._digest,
            WARNING: [*self.warnings.items()],
            _COLUMNS: [*self._columns],
        }
        archive = io.BytesIO()
        np.savez(archive, np.array(json.dumps(notes)), self.done, *self._columns.values())
        write_atomically(path, archive.getvalue())

    def load(self, path: Path) -> None:
        data = read_bytes(path)
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as archive:
                text, done, *columns = archive.values()
            notes = json.loads(str(text))
            digest = notes[_DIGEST]
        except (ValueError, TypeError, LookupError, EOFError, OSError, zipfile.BadZipFile):
            raise ModelError(f"{path}: is no checkpoint of a sweep; name another file") from None
        # The first release stored no names, so its columns go by their order.
        in_order = [*self._columns] if len(columns) == len(self._columns) else self._required
        names = notes.get(_COLUMNS, in_order)
        alike = {*self._required} <= {*names} <= self._columns.keys() and (
            [array.shape for array in (done, *columns)]
            == [self.done.shape, *(self._columns[name].shape for name in names)]
        )
        if not self._accepts(digest, alike, path, "model, cases, inputs, outputs and metrics"):
            raise ModelError(f"{path}: {_ANOTHER_SWEEP}; delete it to start anew")
        self._take(path, done, dict(zip(names, columns, strict=True)), notes[WARNING])

    def dataset(self) -> xr.Dataset:
        design, job, runner = self._design, self._job, self._job.runner
        dims = [CASE] if design.axes is None else [field.name for field in runner.fields]
        shape = tuple(design.sizes.values())

        def spread(variable: Variable, column: NDArray[Any]) -> xr.Variable:
            values = column.reshape(shape + column.shape[1:])
            return xr.Variable([*dims, "time"][: values.ndim], values, _attributes(variable))

        def texts(name: str, meaning: str, by_case: dict[int, str]) -> xr.Variable:
            column = np.full(len(self.done), "", object)
            column[list(by_case)] = list(by_case.values())
            return spread(Variable(name, "output", meaning=meaning), column)

        coords: dict[str, Any] = {CASE: np.arange(shape[0])} if design.axes is None else {}
        for number, field in enumerate(runner.fields):
            along = design.axes[number] if design.axes else design.values[:, number]
            along = design.as_given(design.names[number], along)
            coords[field.name] = _labelled(field, [field.name if design.axes else CASE], along)
        data = {v.name: spread(v, self._columns[v.name]) for v in job.numbers}
        if job.series:
            coords["time"] = ("time", runner.grid.times, {"units": "s"})
            for name, values in zip(runner.inputs, runner.given.T, strict=True):
                data[name] = _labelled(runner.settable[name], ["time"], values)
            kept = (v for v in job.series if v.name in self._columns)
            data |= {v.name: spread(v, self._columns[v.name]) for v in kept}
        data[DONE] = spread(Variable(DONE, "output", meaning="The case has its results"), self.done)
        data[FAILURE] = texts(FAILURE, "Why the case failed, if it did", self.failures)
        data[WARNING] = texts(WARNING, "What its run warned of", self.warnings)
        return xr.Dataset(data, coords, {"name": runner.name, _DIGEST: self._digest})
