"""Each command's arguments. A command imports its work when run, so `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from .options import (
    Duration,
    InputTable,
    Master,
    Method,
    Model,
    Naming,
    Record,
    Runtime,
    Settings,
    Step,
    Tolerance,
    View,
)


def check(
    model: Model,
    diagram: Annotated[
        bool, typer.Option("--diagram", help="Also draw the network, as an SVG file.")
    ] = False,
    diagram_file: Annotated[
        Path | None,
        typer.Argument(help="The diagram's file. Default: the model's name, in this folder."),
    ] = None,
    picture: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also draw a scene's bodies (.png, .svg, .pdf)."),
    ] = None,
    view: View = None,
    step: Annotated[
        str, typer.Option(metavar="SECONDS", help="Warn of springs that this step would damp.")
    ] = "1/60",
) -> None:
    """Check and summarise a model, or tell what an FMU holds."""
    from .check import draw, run
    from .run_options import draw_scene

    if diagram and diagram_file and model.suffix.lower() == ".svg":
        model, diagram_file = diagram_file, model
    if diagram_file and not diagram:
        raise typer.BadParameter(f"{diagram_file}: check one model at a time, or add --diagram")
    if view and not picture:
        raise typer.BadParameter("--view is for a picture; add --picture FILE")
    diagram_file = diagram_file or Path(model.stem + ".svg")
    run(model, step)
    if picture:
        draw_scene(model, picture, view, [diagram_file] * diagram)
    if diagram:
        draw(model, diagram_file)


def simulate(
    model: Model,
    duration: Duration = None,
    step: Step = "1/60",
    input_table: InputTable = None,
    settings: Settings = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the results as CSV; - is stdout.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Write a plot (.png, .svg, .pdf).")] = None,
    events: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the run's events as CSV.")
    ] = None,
    animate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Animate a scene's bodies (.gif, .html).")
    ] = None,
    view: View = None,
    follow: Annotated[
        str | None,
        typer.Option(metavar="BODY", help="Keep it in the middle; world fixes the view."),
    ] = None,
    playback: Annotated[
        str | None, typer.Option(metavar="FACTOR", help="The animation's speed; 1 is real time.")
    ] = None,
    record: Record = None,
    master: Master = None,
    method: Method = None,
    tolerance: Tolerance = None,
) -> None:
    """Run a model. With nothing to write, print the state that it ends in."""
    from .run_options import Animation, MethodOptions
    from .simulate import Request, run

    if (view or follow or playback) and not animate:
        raise typer.BadParameter("--view, --follow and --playback need --animate FILE; add it")
    run(
        Request(
            model=model,
            duration=duration,
            step=step,
            input_table=input_table,
            settings=settings or [],
            output=output,
            plot=plot,
            events=events,
            animation=Animation(animate, view, follow, playback) if animate else None,
            record=record,
            master=master and master.value,
            method=MethodOptions(method and method.value, tolerance),
        )
    )


def sweep(
    model: Model,
    varied: Annotated[
        list[str] | None,
        typer.Option(
            "--vary",
            metavar="NAME=VALUES",
            help="A list 2,3,4; FIRST:LAST:COUNT; or LOW:HIGH with --samples. Repeatable.",
        ),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(help="Take this many cases of a Latin hypercube, and no grid.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For --samples.")] = 0,
    case_table: Annotated[
        Path | None, typer.Option("--cases", help="A CSV with a row for each case.")
    ] = None,
    duration: Duration = None,
    step: Step = "1/60",
    input_table: InputTable = None,
    settings: Settings = None,
    record: Record = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric",
            metavar="NAME=KIND(OUTPUT)",
            help="KIND is final, peak, highest, lowest, or time_to with a LEVEL. Repeatable.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv or .nc file. Default: stdout.")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Default: all cores.")] = None,
    master: Master = None,
    method: Method = None,
    tolerance: Tolerance = None,
) -> None:
    """Run a model for many cases. If interrupted, the same command with -o goes on from there."""
    from .sweep import Request, run

    stepping = {"method": method, "tolerance": tolerance}
    settings = [*(settings or ()), *(f"{key}={value}" for key, value in stepping.items() if value)]
    request = Request(
        model=model,
        varied=varied or [],
        samples=samples,
        seed=seed,
        case_table=case_table,
        duration=duration,
        step=step,
        input_table=input_table,
        settings=settings or [],
        record=record,
        metrics=metrics or [],
        output=output,
        workers=workers,
        master=master and master.value,
    )
    raise typer.Exit(run(request))


def export(
    model: Annotated[Path, typer.Argument(help="A network or scene (.toml, .json).")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Default: the model's file name, in this folder."),
    ] = None,
    runtime: Annotated[
        Runtime | None,
        typer.Option(help="native (the default) needs nothing in the host; python needs shaftnet."),
    ] = None,
    platform: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Only these binaries: linux64, win64, darwin64, aarch64-darwin, aarch64-linux or "
            "host; repeatable.",
        ),
    ] = None,
    naming: Annotated[
        Naming | None,
        typer.Option(help="flat (the default) gives a port for each signal; structured, buses."),
    ] = None,
    modelica: Annotated[
        bool, typer.Option("--modelica", help="Write a Modelica package, not an FMU.")
    ] = False,
    step: Annotated[
        str | None, typer.Option(metavar="SECONDS", help="A scene's step. Default: 1/60.")
    ] = None,
    actuators: Annotated[
        bool, typer.Option("--actuators", help="Write only a scene's actuators, as an FMU.")
    ] = False,
    method: Method = None,
    tolerance: Tolerance = None,
) -> None:
    """Export a network as an FMU or to Modelica, or a scene as SSP."""
    from .export import run
    from .run_options import MethodOptions

    platforms = [name.strip() for names in platform or () for name in names.split(",")]
    given = {"runtime": runtime, "platforms": platforms, "naming": naming}
    options = {name: getattr(value, "value", value) for name, value in given.items() if value}
    stepping = MethodOptions(method and method.value, tolerance)
    run(model, output, options, modelica, step, actuators, stepping)


def validate(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Files of your own cases, to run in place of the built-in ones."),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the page, JSON and JUnit XML.")
    ] = Path("validation-report"),
    full: Annotated[
        bool, typer.Option("--full", help="Also run the long cases, which take minutes.")
    ] = False,
    reference: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Also run the cases that need other people's data, from DIR.",
        ),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Run only this subsystem, family or case; * is a wildcard."
        ),
    ] = None,
    built_in: Annotated[
        bool, typer.Option("--built-in", help="Run the built-in cases beside your own.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Processes to use. Default: one for each core.")
    ] = None,
) -> None:
    """Compare exported FMUs with known answers, and write a report. Exits with 1 on a miss."""
    from .validate import run

    chosen = {"files": files or (), "built_in": built_in or None, "only": only or ()}
    if not run(output, full=full, reference=reference, workers=workers, **chosen):
        raise typer.Exit(1)


def schema(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write it to this file.")
    ] = None,
    path: Annotated[bool, typer.Option("--path", help="Print where the installed one is.")] = False,
) -> None:
    """Print the JSON Schema with which an editor checks and completes model files."""
    from .schema import run

    run(output, path)


COMMANDS = (check, simulate, sweep, export, validate, schema)
