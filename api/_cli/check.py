"""`shaftnet check`: summarises a model or an FMU, and draws its diagram or its bodies."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import typer

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._analysis.diagram import diagram_svg
from shaftnet.core._analysis.gear_ratios import GearTable
from shaftnet.core._analysis.ratings import ratings
from shaftnet.core._analysis.summary import step_warnings, summarise
from shaftnet.core._analysis.topology import TrainMember
from shaftnet.core._base.files import write_atomically
from shaftnet.core._coupling.flange_stability import LONGEST_STEP, FlangeAdvice
from shaftnet.core._declaration.fields import checked
from shaftnet.core._network import model_of, warnings_of
from shaftnet.core._timeseries.time_grid import STEP
from shaftnet.fmus import Scene
from shaftnet.fmus._format.read_description import read_fmu
from shaftnet.fmus._scenes.load import is_fmu, load_model
from shaftnet.fmus._scenes.scene import layout_of, scene_summary

from . import terminal
from .commands import Check
from .targets import check_writable
from .terminal import parse_number, print_table, warn

_MOST_ROWS = 40
# A scene's key, what one entry is called, and the keys that say what it joins.
_SCENE_TABLES = (
    ("joints", "joint", ("body", "connected")),
    ("winches", "winch", ("drum", "end")),
    ("meshes", "mesh", ("a", "b")),
    ("actuators", "actuator", ("node",)),
)


def run(args: Check) -> None:
    path, diagram_file = args.model, args.diagram_file
    # As in `check --diagram out.svg model.toml`.
    if args.diagram and diagram_file and path.suffix.lower() == ".svg":
        path, diagram_file = diagram_file, path
    if diagram_file and not args.diagram:
        raise typer.BadParameter(f"{diagram_file}: check one model at a time, or add --diagram")
    if args.view and not args.picture:
        raise typer.BadParameter("--view is for a picture; add --picture FILE")
    diagram_file = diagram_file or Path(path.stem + ".svg")
    step = checked("--step", parse_number("--step", args.step, "s"), STEP)
    model = None if is_fmu(path) else load_model(path)
    if model is None:
        _describe_fmu(path)
    elif isinstance(model, ShaftNetwork):
        _describe_network(str(path), model, step)
    else:
        _describe_scene(path, model, step)
    if args.picture:
        check_writable(args.picture, [path, diagram_file if args.diagram else None])
        _draw_bodies(path, model, args.picture, args.view)
    if args.diagram:
        _draw_diagram(path, model, diagram_file)


def _draw_bodies(path: Path, model: object, picture: Path, view: str | None) -> None:
    from shaftnet.reports import plot_scene

    terminal.check_picture_name(picture)
    scene = terminal.scene_to_draw(path, model, "--picture")
    terminal.write_figure(picture, plot_scene(scene, view=view))
    print(f"\nWrote {picture}")


def _draw_diagram(path: Path, model: ShaftNetwork | Scene | None, picture: Path) -> None:
    if model is None:
        raise ModelError(f"{path}: an FMU cannot be drawn; give the model that it came from")
    if picture.suffix.lower() != ".svg":
        raise ModelError(f"{picture}: the diagram is an SVG file; end the name in .svg")
    check_writable(picture, [path])
    if isinstance(model, ShaftNetwork):
        networks = [model]
    elif not (networks := [fmu.network for fmu in scene_summary(model).fmus if fmu.network]):
        raise ModelError(f"{path}: has no network to draw; leave out --diagram")
    write_atomically(picture, diagram_svg(*map(model_of, networks)).encode())
    print(f"\nWrote {picture}")


def _print_first_rows(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print_table([header, *rows[:_MOST_ROWS]])
    if len(rows) > _MOST_ROWS:
        print(f"  and {len(rows) - _MOST_ROWS} more")


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}" + ("" if count == 1 else "s")


def _describe_train(train: Sequence[TrainMember]) -> None:
    first, travels = train[0].name, train[0].is_linear
    verb, unit, linear_units = (
        ("Moving", "kg", "") if travels else ("Turning", "kg.m2", "rad/m, kg")
    )
    print(f"\n{verb} with {first}, when clutches hold and differentials run straight:")
    rows = [
        (part.name, part.ratio, part.inertia, part.reflected_inertia, linear_units * part.is_linear)
        for part in train
    ]
    _print_first_rows(("part", "overall ratio", "inertia", f"reflected to {first}", ""), rows)
    total = sum(part.reflected_inertia for part in train)
    on_joints = ", ".join(part.name for part in train if part.on_joint)
    beyond = f", plus the bodies that move with {on_joints}" if on_joints else ""
    print(f"  reflected inertia at {first}: {total:.6g} {unit}{beyond}")


def _describe_gears(box: GearTable) -> None:
    print(f"\nTransmission {box.name}, with the speed of {box.input} over that of {box.output}:")
    header = ("gear", "ratio", "closes", f"overall, to {box.load}")
    rows = [(str(g.gear), g.ratio, ", ".join(g.clutches), g.overall) for g in box.gears]
    print_table([row[: 3 + (box.load != box.output)] for row in (header, *rows)])


def _describe_flange(advice: FlangeAdvice) -> None:
    host = advice.host_inertia
    reason = f"the host integrates {host:g} kg.m2" if host else "the host has no inertia there"
    print(f"\nFlange {advice.part}: {advice.suitable_input} in suits it, as {reason}.")
    print(f"  least inertia of the network there: {advice.network_inertia:.6g} kg.m2")
    if advice.holding_stiffness:
        spring = f"{advice.holding_stiffness / 1e-3**2:.3g} N.m/rad at 1 ms"
        print(f"  it yields like a spring of {spring}, and a quarter of that at twice the step")
    if not advice.largest_steps:
        print("  for its largest stable step, give it load = { slope = ..., stiffness = ... }")
    for wiring, step in advice.largest_steps.items():
        limit = f"over {LONGEST_STEP:g} s" if step > LONGEST_STEP else f"{step:.3g} s"
        moved = ", the host's inertia moved into the part" * bool(host and "torque" in wiring)
        print(f"  largest stable step with {wiring}{moved}: {limit if step else 'none'}")


def _describe_network(label: str, network: ShaftNetwork, step: float) -> None:
    model = model_of(network)
    summary = summarise(model)
    sizes = [_counted(len(model.parts), "part"), _counted(len(model.links), "link")]
    sizes += [_counted(len(model.wheels), "wheel")] if model.wheels else []
    freedom = _counted(summary.degrees_of_freedom, "degree")
    print(f"{label}: network {model.name!r}: {', '.join(sizes)}, {freedom} of freedom")
    if summary.varying:
        names = ", ".join(summary.varying[:_MOST_ROWS])
        print(f"These depend on the run, so the figures below hold only at its start: {names}")
    if sources := [(r.name, r.kind, ", ".join(r.joins), r.figures) for r in ratings(model)]:
        print()
        _print_first_rows(("source", "kind", "joins", "rating"), sources)
    for train in summary.trains:
        _describe_train(train)
    for box in summary.transmissions:
        _describe_gears(box)
    for advice in summary.flanges:
        _describe_flange(advice)
    known = dict.fromkeys((*warnings_of(network), *summary.warnings))
    for warning in (*known, *step_warnings(model, step)):
        warn(f"{label}: {warning}")
    for remark in summary.remarks:
        terminal.note(f"{label}: {remark}")


def _describe_scene_tables(keys: Mapping[str, Any]) -> None:
    for key, thing, ends in _SCENE_TABLES:
        unnamed_end = "world" if key == "joints" else "-"
        rows = [
            (e.get("name", ""), e.get("kind", ""), *(e.get(end) or unnamed_end for end in ends))
            for e in keys.get(key) or []
        ]
        if rows:
            print()
            has_kinds = any(row[1] for row in rows[:_MOST_ROWS])
            _print_first_rows((thing, "kind" * has_kinds, *ends), rows)


def _describe_scene(path: Path, scene: Scene, step: float) -> None:
    summary = scene_summary(scene)
    print(f"{path}: scene {scene.name!r} of {_counted(len(summary.fmus), 'FMU')}, in order:")
    rows = [
        (fmu.name, fmu.kind, f"{fmu.step:g} s" if fmu.step else "the run's", fmu.connected_inputs)
        for fmu in summary.fmus
    ]
    print_table([("name", "kind", "step", "connected inputs"), *rows])
    _describe_scene_tables(layout_of(scene).source[0])
    for fmu in summary.fmus:
        if fmu.network:
            print()
            _describe_network(f"{path}: {fmu.name}", fmu.network, fmu.step or step)
    for subsystem in layout_of(scene).subsystems.values():
        for text in subsystem.notes:
            terminal.note(f"{path}: {text}")
    for warning in summary.warnings:
        warn(f"{path}: {warning}")


def _describe_fmu(path: Path) -> None:
    fmu = read_fmu(path)
    declared = [v for n, v in fmu.variables.items() if not (v.is_optional or n in fmu.local_names)]
    roles = Counter(v.role for v in declared)
    counts = {
        "input": roles["input"],
        "parameter": roles["tunable"] + roles["fixed"] + len(fmu.texts),
        "output": roles["output"],
    }
    counts |= {"local": len(fmu.local_names)} if fmu.local_names else {}
    start, duration, step, _ = fmu.experiment
    span = (
        f"{start:g} s to {start + (fmu.cycle_duration or duration):g} s, in steps of {step:.4g} s"
    )
    print(f"{path}: FMI {fmu.version}.0 co-simulation FMU {fmu.model_name!r}, from {fmu.tool}")
    print_table(
        [
            ("runs on", ", ".join(fmu.platforms) or "no platform until it is compiled"),
            ("runtime", "python: the host needs Python" if fmu.needs_python else "native"),
            ("C sources", "yes" if fmu.has_sources else "no"),
            ("supports", ", ".join(fmu.capabilities) or "fixed steps only"),
            ("variables", ", ".join(_counted(count, role) for role, count in counts.items())),
            ("default run", span),
            ("naming", fmu.naming),
            ("GUID", fmu.guid),
        ]
    )
    if inputs := [v for v in declared if v.role == "input"]:
        print()
        rows = [(v.name, v.start or 0.0, v.unit or "", v.meaning) for v in inputs]
        _print_first_rows(("input", "start", "unit", ""), rows)
    if outputs := [(v.name, v.unit or "", v.meaning) for v in declared if v.role == "output"]:
        print()
        _print_first_rows(("output", "unit", ""), outputs)
    for warning in fmu.warnings:
        warn(f"{path}: {warning}")
