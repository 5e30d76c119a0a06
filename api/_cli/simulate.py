"""`shaftnet simulate`"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import typer

from shaftnet.core import Interrupted, ModelError, ShaftNetwork, SimulationError
from shaftnet.core._base import doubts
from shaftnet.core._base.interrupts import uninterrupted
from shaftnet.core._base.progress import progress_bar
from shaftnet.core._base.variable import ENERGY, OF_BODIES, decode_name
from shaftnet.core._network import cycle_left, refuse_driven, settable_fields
from shaftnet.core._reauthor import starting_from
from shaftnet.core._timeseries.csv_files import event_columns
from shaftnet.core._timeseries.input_timing import duration_for, timed_inputs
from shaftnet.core._timeseries.recorder import Sink, streaming_to
from shaftnet.core._timeseries.results import make_dataset
from shaftnet.core._timeseries.sinks import LastRow
from shaftnet.fmus import Scene, simulate_fmu
from shaftnet.fmus._format.read_description import Experiment, FmuContents, StartValues, read_fmu
from shaftnet.fmus._format.start_values import check_parameters
from shaftnet.fmus._scenes.load import load
from shaftnet.fmus._scenes.scene import prepared_of, recorded_outputs, settable_variables

from . import terminal
from .commands import Simulate
from .method import method_parameters, with_method
from .run_outputs import RunOutputs, check_targets, writes_to_stdout
from .run_totals import RunTotals
from .tables import input_table
from .terminal import parse_number, print_table, warn
from .variables import parse_settings, set_in_file, warn_of_plain_numbers

if TYPE_CHECKING:
    import xarray as xr

_SHOWN_AT_END = ("speed", "x", "y", "position", "torque", "tension", "slip", "loss", "temperature")
# A joint's x and y are only its anchor's position, so these are shown instead.
_SHOWN_OF_JOINTS = ("angle", "travel", "swing", "progress", "force", "tension")
_MOST_EVENTS_SHOWN = 10


def run(args: Simulate) -> None:
    if (args.view or args.follow or args.playback) and not args.animate:
        raise typer.BadParameter("--view, --follow and --playback need --animate FILE; add it")
    choices = (args.signals, args.panels, args.units, args.compared, args.measured)
    if any(choices) and not args.plot:
        raise typer.BadParameter(
            "--signal, --panel, --unit, --compare and --measured need --plot FILE; add it"
        )
    if (args.waterfall_signal or args.reference) and not args.waterfall:
        raise typer.BadParameter("--waterfall-signal and --reference need --waterfall FILE; add it")
    if args.measured_columns and not args.measured:
        raise typer.BadParameter("--measured-column needs --measured FILE; add it")
    loaded = load(args.model, args.cycle)
    if isinstance(loaded, Scene) and args.settings:
        loaded, others = set_in_file(loaded, args.settings)
        args = replace(args, settings=others)
    model = None if isinstance(loaded, Path) else loaded
    check_targets(args)
    drawn, animation_only = _prepare_animation(args, model)
    totals = RunTotals(args, loaded)
    hidden = [*animation_only, *totals.beyond_record]
    args = replace(args, record=args.record and [*args.record, *hidden])

    plots = []
    if args.plot:
        from .plot import RunPlot

        plots.append(RunPlot(args, args.plot))

    stopped_by: BaseException | None = None
    last = LastRow()
    with RunOutputs(args, set(drawn), set(hidden)) as outputs:
        try:
            end = _simulate(args, model, [*plots, *outputs.sinks, *totals.sinks, last])
        except (KeyboardInterrupt, ModelError, SimulationError) as error:
            if isinstance(error, Interrupted):
                warn(str(error))
            # A run that took no step has nothing worth an earlier file.
            if not last.time:
                raise
            end, stopped_by = _end_of(error, last), error
        with uninterrupted():
            outputs.finish(end)

    if ended := end.attrs.get("ended"):
        print(ended, file=sys.stderr)
    for plot in plots:
        plot.write(outputs.plotted.result(end))
    if not isinstance(stopped_by, Exception) and not writes_to_stdout(args):
        if totals.is_vehicle:
            totals.print_summary(end)
        if not args.files and (args.record or not totals.is_vehicle):
            _print_end_state(end.attrs["name"], last, set(hidden))
        _print_events(end)
    if not isinstance(stopped_by, Exception):
        totals.draw(end)
    if args.animate and isinstance(model, Scene):
        _animate(args, model, outputs.animated.result(end))
    if stopped_by:
        raise stopped_by


def _end_of(error: BaseException, last: LastRow) -> "xr.Dataset":
    """The result that a stopped run carries, unless Ctrl-C came just as it was being made."""
    result: xr.Dataset | None = getattr(error, "result", None)
    if result is not None:
        return result
    warn(message := "the run was stopped before it had listed its events and warnings")
    return make_dataset("The run", np.array([last.time]), []).assign_attrs(warnings=message)


def _playback(args: Simulate) -> float | None:
    return None if args.playback is None else parse_number("--playback", args.playback)


def _prepare_animation(args: Simulate, model: object) -> tuple[list[str], list[str]]:
    """Checks its options. Returns the outputs that it needs, and those beyond --record's."""
    if not args.animate:
        return [], []
    from shaftnet.reports._rendering.animation import check_animation
    from shaftnet.reports._rendering.recording import drawn_outputs

    if (speed := _playback(args)) is not None and not 1e-6 <= speed < float("inf"):
        raise ModelError(f"--playback = {args.playback}: give a positive number, such as 0.25")
    scene = terminal.scene_to_draw(args.model, model, "--animate")
    check_animation(scene, args.animate, args.view, args.follow, speed)
    drawn, recorded = list(drawn_outputs(scene)), recorded_outputs(scene, args.record)
    return drawn, [name for name in drawn if args.record and name not in recorded]


def _animate(args: Simulate, scene: Scene, result: "xr.Dataset") -> None:
    if args.animate:
        from shaftnet.reports import write_animation

        options: dict[str, Any] = {
            "view": args.view,
            "follow": args.follow,
            "speed": _playback(args),
        }
        with progress_bar() as show:
            write_animation(
                scene, result, args.animate, progress=partial(show, "Drawing"), **options
            )


def _fmu_starts(
    settings: list[str], fmu: FmuContents
) -> tuple[StartValues, list[str], FmuContents]:
    """Checks the settings that only other people's FMUs take, such as strings.

    Returns their values, the other settings, and the FMU as they size it.
    """
    own: dict[str, object] = {}
    others = []
    for setting in settings:
        name, _, text = (piece.strip() for piece in setting.partition("="))
        target = fmu.spellings.get(name, name)
        if name in fmu.texts or (target in fmu.items and not text.lstrip("-").isdecimal()):
            own[name] = text
        elif target != name or name in fmu.structural:
            own[name] = parse_number(f"--set {name}", text, fmu.variables[name].unit)
        else:
            others.append(setting)
    starts, sized = check_parameters(own, fmu)
    return starts, others, sized


@doubts.reporting
def _simulate(
    args: Simulate, model: ShaftNetwork | Scene | None, sinks: Sequence[Sink]
) -> "xr.Dataset":
    """Gives the rows to `sinks`, and returns a result with the events and warnings."""
    texts, usual = args.settings or [], Experiment()
    if isinstance(model, Scene):
        with_method(args, model)  # Refuses either option.
        settable, cycle = settable_variables(model), prepared_of(model).cycle_duration
        usual = prepared_of(model).experiment
    elif args.master:
        raise ModelError(f"{args.model}: is no scene, so it has no master; leave out --master")
    elif model is None:
        starts, texts, contents = _fmu_starts(texts, read_fmu(args.model))
        settable, cycle, usual = contents.settable, contents.cycle_duration, contents.experiment
    else:
        model, cycle = with_method(args, model), cycle_left(model)
        refuse_driven(
            model, (setting.rpartition("=")[0].strip() for setting in args.settings or ())
        )
        settable = settable_fields(model) if args.input_table or args.settings else {}

    table = input_table(args.input_table, settable, args.columns)
    settings = parse_settings(texts, settable)
    if both := sorted(table.keys() & settings.keys()):
        raise ModelError(*(f"{name} is in --input and in --set; keep one" for name in both))
    table = timed_inputs(table, args.sampling.value, args.from_first_row, usual.start)
    initial = {name: value for name, value in settings.items() if settable[name].role == "fixed"}
    options: dict[str, Any] = {
        "duration": parse_number("--duration", args.duration, "s")
        if args.duration
        else cycle or duration_for(table, usual.duration, usual.start),
        "step": parse_number("--step", args.step, "s") if args.step else usual.step,
        "inputs": table | {name: settings[name] for name in settings if name not in initial},
        "outputs": args.record,
    }
    if args.timeout:
        if isinstance(model, ShaftNetwork):
            raise ModelError(f"{args.model}: is a network, which cannot hang; leave out --timeout")
        options["timeout"] = parse_number("--timeout", args.timeout, "s")
    if isinstance(model, Scene):
        options["inputs"] |= initial
        options["master"] = args.master.value if args.master else "ordered"
        with progress_bar() as show, streaming_to(sinks):
            return model.simulate(progress=partial(show, "Simulating"), **options)
    if model is not None:
        model = starting_from(model, settings) if settings else model
        warn_of_plain_numbers(model, texts)
        terminal.warn_of_mistakes(args.model, model)
        with streaming_to(sinks):
            return model.simulate(**options)
    parameters = {n: value for n, value in settings.items() if settable[n].role != "input"}
    parameters = method_parameters(args, settable) | parameters
    with streaming_to(sinks):
        return simulate_fmu(args.model, parameters={**starts, **parameters}, **options)


def _is_shown_at_end(name: str) -> bool:
    variable = decode_name(name)
    group, field = "" if variable.scope else variable.group, variable.field
    if group == "particles":
        return False
    if group == "joints":
        return field in _SHOWN_OF_JOINTS
    is_place = (group, field) in (("bodies", "z"), ("winches", "length"))
    is_signal = variable.owner == ("signals",)
    is_chart = variable.owner[:1] == ("charts",) and field == "state"
    is_energy = group == ENERGY and variable.owner != (OF_BODIES,)
    return is_energy or is_place or is_signal or is_chart or field in _SHOWN_AT_END


def _print_end_state(name: str, last: LastRow, hidden: set[str]) -> None:
    rows = [
        (variable.name, float(value != 0 if variable.is_boolean else value), variable.unit or "")
        for variable, value in zip(last.variables, last.values.tolist(), strict=True)
        if variable.name not in hidden
    ]
    main = [row for row in rows if _is_shown_at_end(row[0])]
    print(f"{name} at t = {last.time:g} s (-o writes every step):")
    print_table(main if len(rows) > 20 and main else rows)


def _print_events(result: "xr.Dataset") -> None:
    columns = event_columns(result)
    if count := result.sizes.get("event", 0):
        more = f", the first {_MOST_EVENTS_SHOWN} (--events writes all)"
        print(f"{count} event{'s' * (count > 1)}{more * (count > _MOST_EVENTS_SHOWN)}:")
        firsts = (values[:_MOST_EVENTS_SHOWN].tolist() for values in columns.values())
        print_table([list(columns), *zip(*firsts, strict=True)])
