"""Each command's arguments. Its work is `run` in the module of the same name."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

Runtime = StrEnum("Runtime", ["native", "python"])
Naming = StrEnum("Naming", ["flat", "structured"])
MasterName = StrEnum("MasterName", ["ordered", "jacobi"])
MethodName = StrEnum("MethodName", ["tick", "precise"])
SamplingName = StrEnum("SamplingName", ["start", "mean"])


def _stated_step(context: Context, step: str) -> str | None:
    """None if the user gave none, so that an FMU may propose one."""
    source = context.get_parameter_source("step")
    return None if source and source.name == "DEFAULT" else step


Model = Annotated[Path, Argument(help="A network or scene (.toml, .json), or an FMU.")]
Cycle = Annotated[
    str | None, Option(metavar="FILE", help="A drive cycle in place of the model's; or nedc.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Set a field; repeatable.")
]
Method = Annotated[
    MethodName | None,
    Option(help="precise controls the error and locates events. Default: the model's."),
]
Tolerance = Annotated[
    str | None, Option(metavar="SHARE", help="Of precise. Default: the model's, or 1e-6.")
]
Signals = Annotated[
    list[str] | None,
    Option("--signal", metavar="NAME", help="Plot only these; * is a wildcard; repeatable."),
]
Panels = Annotated[
    list[str] | None,
    Option("--panel", metavar="NAME,NAME", help="Plot these in a panel of their own; repeatable."),
]
Units = Annotated[
    list[str] | None,
    Option("--unit", metavar="[NAME=]UNIT", help="Plot in this unit where it fits; repeatable."),
]
Measured = Annotated[Path | None, Option(metavar="FILE", help="Plot this log beside the runs.")]
_PICK: dict[str, Any] = {"metavar": "COLUMN=NAME", "help": "Pick a column of that log; repeatable."}
Reference = Annotated[
    str | None, Option(metavar="PART", help="The part whose speed is swept. Default: the model's.")
]
View = Annotated[
    str | None,
    Option(
        metavar="NAME", help="side, top, front, oblique, or AZIMUTH,ELEVATION. Default: what suits."
    ),
]


@dataclass(frozen=True)
class Check:
    """Check and summarise a model, or tell what an FMU holds."""

    model: Model
    diagram: Annotated[bool, Option("--diagram", help="Also draw the network, as an SVG file.")] = (
        False
    )
    diagram_file: Annotated[
        Path | None, Argument(help="The diagram's file. Default: the model's name, in this folder.")
    ] = None
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw a scene's bodies (.png, .svg, .pdf).")
    ] = None
    view: View = None
    step: Annotated[
        str, Option(metavar="SECONDS", help="Warn of springs that this step would damp.")
    ] = "1/60"


@dataclass(frozen=True)
class Run:
    """The arguments that `simulate` and `sweep` share."""

    model: Model
    cycle: Cycle = None
    duration: Annotated[
        str | None,
        Option(
            metavar="SECONDS",
            help="Default: the cycle's; else an FMU's or 10, or a longer table's.",
        ),
    ] = None
    step: Annotated[
        str | None,
        Option(
            metavar="SECONDS",
            help="The step, such as 0.001 or 5ms. An FMU's own comes before the default.",
            callback=_stated_step,
        ),
    ] = "1/60"
    input_table: Annotated[
        Path | None, Option("--input", help="A table (CSV, MDF, NetCDF) of inputs over `time`.")
    ] = None
    columns: Annotated[
        list[str] | None,
        Option(
            "--column",
            metavar="COLUMN=NAME",
            help="Pick a column of the input table, with any unit in brackets; repeatable.",
        ),
    ] = None
    sampling: Annotated[
        SamplingName,
        Option(help="Each step gets the input table's value at its start, or its mean."),
    ] = SamplingName.start
    from_first_row: Annotated[
        bool,
        Option("--from-first-row", help="Start at the input table's first row, not at time 0."),
    ] = False
    settings: Settings = None
    record: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Record only these; * is a wildcard; repeatable."),
    ] = None
    master: Annotated[
        MasterName | None, Option(help="How a scene's FMUs are stepped. Default: ordered.")
    ] = None
    method: Method = None
    tolerance: Tolerance = None
    timeout: Annotated[
        str | None,
        Option(metavar="SECONDS", help="Fail a run that takes more clock time than this."),
    ] = None


@dataclass(frozen=True)
class Simulate(Run):
    """Run a model. With nothing to write, print the state that it ends in."""

    output: Annotated[
        Path | None, Option("--output", "-o", help="Write the results (.csv, .nc); - is stdout.")
    ] = None
    plot: Annotated[Path | None, Option(help="Write a plot (.png, .svg, .pdf).")] = None
    energy: Annotated[
        Path | None, Option(metavar="FILE", help="Draw where the energy went (.png, .svg, .pdf).")
    ] = None
    waterfall: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw a signal's spectrum over speed (.png, .svg, .pdf)."),
    ] = None
    waterfall_signal: Annotated[
        str | None,
        Option(metavar="NAME", help="Default: the first limited or twisting link's load."),
    ] = None
    reference: Reference = None
    signals: Signals = None
    panels: Panels = None
    units: Units = None
    compared: Annotated[
        list[Path] | None,
        Option("--compare", metavar="FILE", help="Plot this earlier result too; repeatable."),
    ] = None
    measured: Measured = None
    measured_columns: Annotated[list[str] | None, Option("--measured-column", **_PICK)] = None
    events: Annotated[
        Path | None, Option(metavar="FILE", help="Write the run's events as CSV.")
    ] = None
    animate: Annotated[
        Path | None, Option(metavar="FILE", help="Animate a scene's bodies (.gif, .html).")
    ] = None
    view: View = None
    follow: Annotated[
        str | None, Option(metavar="BODY", help="Keep it in the middle; world fixes the view.")
    ] = None
    playback: Annotated[
        str | None, Option(metavar="FACTOR", help="The animation's speed; 1 is real time.")
    ] = None

    @property
    def files(self) -> list[Path]:
        """Those that it is to write."""
        named = self.output, self.events, self.plot, self.energy, self.waterfall, self.animate
        return [path for path in named if path and str(path) != "-"]


@dataclass(frozen=True)
class Plot:
    """Plot results that `simulate -o` wrote, over each other."""

    results: Annotated[list[Path], Argument(help="Results (.csv, .nc).")]
    output: Annotated[Path, Option("--output", "-o", help="The plot (.png, .svg, .pdf).")]
    signals: Signals = None
    panels: Panels = None
    units: Units = None
    measured: Measured = None
    measured_columns: Annotated[
        list[str] | None, Option("--column", "--measured-column", **_PICK)
    ] = None
    from_first_row: Annotated[
        bool, Option("--from-first-row", help="Count the log's time from its first row.")
    ] = False
    model: Annotated[
        Path | None, Option(metavar="FILE", help="The model, which gives CSV results their units.")
    ] = None


@dataclass(frozen=True)
class Sweep(Run):
    """Run a model for many cases, which --vary or --cases gives.

    If interrupted, the same command with -o goes on from there.
    """

    varied: Annotated[
        list[str] | None,
        Option(
            "--vary",
            metavar="NAME=VALUES",
            help="A list 2,3,4; FIRST:LAST:COUNT; or LOW:HIGH with --samples. Repeatable.",
        ),
    ] = None
    samples: Annotated[
        int | None, Option(help="Take this many cases of a Latin hypercube, and no grid.")
    ] = None
    seed: Annotated[int, Option(help="For --samples.")] = 0
    case_table: Annotated[
        Path | None, Option("--cases", help="A CSV with a row for each case.")
    ] = None
    metrics: Annotated[
        list[str] | None,
        Option(
            "--metric",
            metavar="NAME=KIND(OUTPUT)",
            help="KIND is final, peak, highest, lowest, or time_to with a LEVEL. "
            "Or `vehicle`, for a vehicle's summary. Repeatable.",
        ),
    ] = None
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv or .nc file. Default: stdout.")
    ] = None
    workers: Annotated[int | None, Option(help="Default: all cores.")] = None


@dataclass(frozen=True)
class Vibration:
    """Write a page of a network's modes, critical speeds and vibratory torques over speed."""

    model: Annotated[Path, Argument(help="A network (.toml, .json), with its `excitations`.")]
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Default: MODEL-vibration.html, in this folder."),
    ] = None
    reference: Reference = None
    rpm: Annotated[
        str | None, Option(metavar="LOW:HIGH[:COUNT]", help="Its speeds. Default: the model's.")
    ] = None
    limits: Annotated[
        list[str] | None,
        Option(
            "--limit",
            metavar="[LINK=]LIMIT",
            help="A torque, or a bar's stress such as 40MPa; * is a wildcard; repeatable.",
        ),
    ] = None
    modal_damping: Annotated[
        str | None, Option(metavar="SHARE", help="Of critical, added to every mode.")
    ] = None
    loss_factor: Annotated[str | None, Option(metavar="SHARE", help="Of every spring.")] = None
    locked: Annotated[
        list[str] | None, Option(metavar="NAME", help="A clutch that is to hold; repeatable.")
    ] = None
    neglect: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="An element to simplify without a warning; repeatable."),
    ] = None
    settings: Settings = None
    run: Annotated[
        Path | None,
        Option(metavar="FILE", help="Add the waterfalls, orders and fatigue loads of this result."),
    ] = None


@dataclass(frozen=True)
class Export:
    """Export a model as an FMU or to Modelica.

    A scene becomes an SSP, unless -o names an .fmu or, with no -o, --fmi gives a version.
    """

    model: Annotated[Path, Argument(help="A network or scene (.toml, .json).")]
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Default: the model's file name, in this folder."),
    ] = None
    cycle: Cycle = None
    runtime: Annotated[
        Runtime | None,
        Option(help="native (the default) needs nothing in the host; python needs shaftnet."),
    ] = None
    platform: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Only these binaries: linux64, win64, darwin64, aarch64-darwin, aarch64-linux or "
            "host; repeatable.",
        ),
    ] = None
    naming: Annotated[
        Naming | None,
        Option(help="flat (the default) gives a port for each signal; structured, buses."),
    ] = None
    fmi: Annotated[
        str | None,
        Option(
            metavar="2|3", help="The version of the FMI standard. Default: 2. 3 is native only."
        ),
    ] = None
    modelica: Annotated[
        bool, Option("--modelica", help="Write a Modelica package, not an FMU.")
    ] = False
    step: Annotated[
        str | None, Option(metavar="SECONDS", help="A scene's step. Default: 1/60.")
    ] = None
    actuators: Annotated[
        bool, Option("--actuators", help="Write only a scene's actuators, as an FMU.")
    ] = False
    method: Method = None
    tolerance: Tolerance = None


@dataclass(frozen=True)
class Import:
    """Turn an Unreal level's thrusters, rotating movement and wind into a scene."""

    level: Annotated[Path, Argument(help="The editor's text export (.t3d).")]
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="The scene (.toml). Default: the level's name, in this folder."
        ),
    ] = None


@dataclass(frozen=True)
class Validate:
    """Compare exported FMUs with known answers, and write a report. Exits with 1 on a miss."""

    files: Annotated[
        list[Path] | None,
        Argument(help="Files of your own cases, to run in place of the built-in ones."),
    ] = None
    output: Annotated[
        Path, Option("--output", "-o", help="The folder for the page, JSON and JUnit XML.")
    ] = Path("validation-report")
    full: Annotated[bool, Option("--full", help="Also run the long cases, which take minutes.")] = (
        False
    )
    reference: Annotated[
        Path | None,
        Option(metavar="DIR", help="Also run the cases that need other people's data, from DIR."),
    ] = None
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Run only this subsystem, family or case; * is a wildcard."),
    ] = None
    built_in: Annotated[
        bool, Option("--built-in", help="Run the built-in cases beside your own.")
    ] = False
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes to use. Default: one for each core.")
    ] = None


@dataclass(frozen=True)
class Schema:
    """Print the JSON Schema with which an editor checks and completes model files."""

    output: Annotated[Path | None, Option("--output", "-o", help="Write it to this file.")] = None
    path: Annotated[bool, Option("--path", help="Print where the installed one is.")] = False


COMMANDS = (Check, Simulate, Plot, Sweep, Vibration, Export, Import, Validate, Schema)
