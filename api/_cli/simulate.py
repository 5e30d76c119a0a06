"""`shaftnet simulate`"""

import io
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shaftnet.core import Interrupted, ModelError, ShaftNetwork
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.files import write_atomically
from shaftnet.core._base.progress import progress_bar
from shaftnet.core._base.variable import Variable, decode_name
from shaftnet.core._elements.settings import choice_named
from shaftnet.core._network import settable_fields, starting_from
from shaftnet.core._timeseries.csv_files import (
    event_columns,
    events_csv,
    read_input_table,
    result_csv,
)
from shaftnet.core._timeseries.time_grid import DEFAULT_DURATION
from shaftnet.fmus import FmuError, Scene, simulate_fmu
from shaftnet.fmus._format.read_description import read_fmu
from shaftnet.fmus._scenes.load import is_fmu, load_model
from shaftnet.fmus._scenes.scene import settable_variables

from .run_options import Animation, MethodOptions
from .terminal import check_writable, parse_number, print_table, warn, warn_of_slips

if TYPE_CHECKING:
    import xarray as xr

_PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_SHOWN_AT_END = ("speed", "x", "y", "position", "torque", "tension", "slip", "loss", "temperature")
# Where a joint's anchor is says little of it.
_SHOWN_OF_JOINTS = ("angle", "travel", "swing", "progress", "force", "tension")
_MOST_EVENTS_SHOWN = 10


@dataclass(frozen=True)
class Request:
    model: Path
    duration: str | None
    step: str
    input_table: Path | None
    settings: list[str]
    output: Path | None
    plot: Path | None
    events: Path | None
    animation: Animation | None
    record: list[str] | None
    master: str | None
    method: MethodOptions

    @property
    def writes_to_stdout(self) -> bool:
        return str(self.output) == "-"


def run(request: Request) -> None:
    _check_targets(request)
    model = None if is_fmu(request.model) else load_model(request.model)
    if request.animation:
        files = [request.model, request.input_table, request.output, request.events]
        request.animation.check(request.model, model, files)
    # The animation's outputs are recorded too, but written nowhere else.
    further = []
    if request.animation and request.record and isinstance(model, Scene):
        further = request.animation.further_outputs(model, request.record)
        request = replace(request, record=[*request.record, *further])

    def finish(result: "xr.Dataset", show: Callable[[Request, "xr.Dataset"], None]) -> None:
        show(request, result.drop_vars(further))
        if request.animation and isinstance(model, Scene):
            request.animation.write(model, result)

    try:
        result = _simulate(request, model)
    except FmuError as error:
        finish(error.result, _write)
        raise
    except Interrupted as stop:
        warn(str(stop))
        if stop.result.sizes["time"]:
            finish(stop.result, _show)
        raise
    finish(result, _show)


def _show(request: Request, result: "xr.Dataset") -> None:
    _write(request, result)
    if not (request.output or request.plot or request.events or request.animation):
        _print_end_state(result)
    if not request.writes_to_stdout:
        _print_events(result)


def _warn_if_unsettled(result: "xr.Dataset") -> "xr.Dataset":
    """A scene does this for each of its networks."""
    if "settled" in result and not (settled := result["settled"].values).all():
        warn(
            f"{(~settled).sum()} steps did not settle, the first ending at "
            f"t = {result['time'].values[~settled][0]:g} s: the links ask for speeds that the "
            "parts cannot take; `shaftnet check` may name the cause"
        )
    return result


def _check_targets(request: Request) -> None:
    sources = [request.model, request.input_table]
    if request.output and not request.writes_to_stdout:
        check_writable(request.output, [*sources, request.plot])
        if request.output.suffix.lower() not in (".csv", ".txt", ""):
            raise ModelError(f"{request.output}: results are written as CSV; end the name in .csv")
    if request.events:
        check_writable(request.events, [*sources, request.output, request.plot])
        if request.events.suffix.lower() not in (".csv", ".txt", ""):
            raise ModelError(f"{request.events}: events are written as CSV; end the name in .csv")
    if request.plot:
        check_writable(request.plot, sources)
        if request.plot.suffix.lower() not in _PLOT_SUFFIXES:
            raise ModelError(f"{request.plot}: end a plot's name in {', '.join(_PLOT_SUFFIXES)}")


def _parse_settings(settings: list[str], settable: Mapping[str, Variable]) -> dict[str, float]:
    values: dict[str, float] = {}
    problems = []
    for setting in settings:
        name, equals, text = (piece.strip() for piece in setting.rpartition("="))
        if not equals:
            problems.append(
                f"--set {short_repr(setting)}: give NAME=VALUE, as in engine.throttle=1"
            )
        elif name in values:
            problems.append(f"--set {name}: is given twice; keep one")
        elif name not in settable:
            problems.append(f"--set {name}: no such field; {suggest(name, settable)}")
        elif (choice := choice_named(name)) and (name == settable[name].field or text.isalpha()):
            try:
                word = choice.check(int(text) if text.isdecimal() else text)
                values[name] = choice.options.index(word)
            except ValueError as hint:
                problems.append(f"--set {name} = {short_repr(text)}: {hint}")
        else:
            values[name] = parse_number(f"--set {name}", text)
    if problems:
        raise ModelError(*problems)
    return values


def _simulate(request: Request, model: ShaftNetwork | Scene | None) -> "xr.Dataset":
    if isinstance(model, Scene):
        request.method.refuse_for_scene(request.model)
        settable = settable_variables(model)
    elif request.master:
        raise ModelError(f"{request.model}: is no scene, so it has no master; leave out --master")
    elif model is None:
        variables = read_fmu(request.model).variables
        settable = {name: v for name, v in variables.items() if v.role != "output"}
    else:
        model = request.method.applied(model)
        settable = settable_fields(model)

    table = read_input_table(request.input_table, settable) if request.input_table else {}
    settings = _parse_settings(request.settings, settable)
    if both := sorted(table.keys() & settings.keys()):
        raise ModelError(*(f"{name} is in --input and in --set; keep one" for name in both))
    duration = max([DEFAULT_DURATION, *(times[-1] for times, *_ in table.values())])
    initial = {name: value for name, value in settings.items() if settable[name].role == "fixed"}
    options: dict[str, Any] = {
        "duration": parse_number("--duration", request.duration) if request.duration else duration,
        "step": parse_number("--step", request.step),
        "inputs": table | {name: settings[name] for name in settings if name not in initial},
        "outputs": request.record,
    }
    if model is None:
        parameters = {n: value for n, value in settings.items() if settable[n].role != "input"}
        parameters = request.method.as_parameters(request.model, settable) | parameters
        return _warn_if_unsettled(simulate_fmu(request.model, parameters=parameters, **options))
    if isinstance(model, ShaftNetwork):
        model = starting_from(model, settings)
        warn_of_slips(request.model, model)
        return _warn_if_unsettled(model.simulate(**options))
    options["inputs"] |= initial
    options["master"] = request.master or "ordered"
    with progress_bar() as show:
        return model.simulate(
            progress=lambda done, total: show("Simulating", done, total), **options
        )


def _write(request: Request, result: "xr.Dataset") -> None:
    if request.writes_to_stdout:
        sys.stdout.buffer.write(result_csv(result))
    elif request.output:
        write_atomically(request.output, result_csv(result))
    if request.events:
        write_atomically(request.events, events_csv(result))
    if request.plot:
        from shaftnet.reports import plot

        try:
            figure = plot(result)
        except ValueError as error:
            raise ModelError(f"{request.plot}: {error}") from None
        picture = io.BytesIO()
        figure.savefig(picture, format=request.plot.suffix[1:].lower(), dpi=130)
        write_atomically(request.plot, picture.getvalue())


def _is_shown_at_end(name: str) -> bool:
    variable = decode_name(name)
    group, field = "" if variable.scope else variable.group, variable.field
    if group == "joints":
        return field in _SHOWN_OF_JOINTS
    is_place = (group, field) in (("bodies", "z"), ("winches", "length"))
    return group == "energy" or is_place or field in _SHOWN_AT_END


def _print_end_state(result: "xr.Dataset") -> None:
    names = [str(name) for name, values in result.data_vars.items() if values.dims == ("time",)]
    main = list(filter(_is_shown_at_end, names))
    print(f"{result.attrs['name']} at t = {result['time'].values[-1]:g} s (-o writes every step):")
    print_table(
        [
            (name, float(result[name].values[-1]), result[name].attrs.get("units", ""))
            for name in (main if len(names) > 20 and main else names)
        ]
    )


def _print_events(result: "xr.Dataset") -> None:
    columns = event_columns(result)
    if count := result.sizes.get("event", 0):
        more = f", the first {_MOST_EVENTS_SHOWN} (--events writes all)"
        print(f"{count} event{'s' * (count > 1)}{more * (count > _MOST_EVENTS_SHOWN)}:")
        firsts = (values[:_MOST_EVENTS_SHOWN].tolist() for values in columns.values())
        print_table([list(columns), *zip(*firsts, strict=True)])
