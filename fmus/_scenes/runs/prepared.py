"""What all the runs of one scene share: its members, and the variables that users see."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path

from shaftnet.core import ModelError
from shaftnet.core._base.doubts import within
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.fields import checked
from shaftnet.core._language.scope import INPUTS, SIGNALS
from shaftnet.core._network import cycle_left, tables_of, warnings_of
from shaftnet.core._timeseries.time_grid import STEP

from ..._format.read_description import Experiment, FmuContents, StartValues
from ..._importer.unpacked import Unpacked, temporary_folder
from ..._master.master import whole_duration
from ..._master.members import Member, loaded_member, native_member, python_member
from ..._master.tables import LastTables
from ..._master.task import Endpoint, Task
from ..layout.check import Layout
from ..recipes import build_component
from ..subsystems import Subsystem
from ..wiring.actuators import loose_actuators
from ..wiring.shafts import feedback_inputs, is_shaft_input
from .coupling_errors import port_variables, traced_outputs
from .events import EventSources, event_sources, is_event_output
from .ledger import Sum, ledger_sums, ledger_variables


class Prepared:
    """With `as_fmus`, each member is exported and loaded, as another tool would run it."""

    def __init__(self, layout: Layout, as_fmus: bool = False) -> None:
        self.layout, self._as_fmus = layout, as_fmus
        self.unpacked: dict[str, Unpacked] = {}
        self.lower = LastTables()

    @cached_property
    def outputs(self) -> dict[str, Variable]:
        layout = self.layout
        derived = (*port_variables(layout), *ledger_variables(layout))
        variables = (*map(layout.variable, layout.names), *derived)
        return {variable.name: variable for variable in variables if variable.role == "output"}

    @cached_property
    def usual_outputs(self) -> dict[str, Variable]:
        """Those that a run records unless it is told otherwise."""
        outputs = self.outputs.items()
        return {name: v for name, v in outputs if not (v.is_optional or is_event_output(v))}

    @cached_property
    def event_sources(self) -> EventSources:
        return event_sources(self.layout)

    @cached_property
    def ledger(self) -> dict[str, Sum]:
        return ledger_sums(self.layout)

    @cached_property
    def settable(self) -> dict[str, Variable]:
        """The inputs that no connection feeds, and the parameters."""
        layout = self.layout
        free = (name for name, endpoint in layout.names.items() if endpoint not in layout.sources)
        return {v.name: v for v in map(layout.variable, free) if v.role != "output"}

    @cached_property
    def cycle_duration(self) -> float | None:
        """Of the longest cycle that any of its networks follows (s)."""
        networks = (each.network for each in self.layout.subsystems.values() if each.network)
        return max(filter(None, map(cycle_left, networks)), default=None)

    @cached_property
    def _described(self) -> list[tuple[str, FmuContents]]:
        return [(fmu, m.contents) for fmu, m in self.layout.subsystems.items() if m.contents]

    @cached_property
    def enumerations(self) -> dict[str, dict[str, int]]:
        return {f"{fmu}.{n}": v for fmu, each in self._described for n, v in each.items.items()}

    @cached_property
    def texts(self) -> dict[str, Endpoint]:
        """The strings that can be set before the start."""
        return {f"{fmu}.{n}": (fmu, n) for fmu, each in self._described for n in each.texts}

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Names that cannot be set themselves, and the variable that is set in their place."""
        fmus = self._described
        return {f"{fmu}.{a}": f"{fmu}.{b}" for fmu, each in fmus for a, b in each.spellings.items()}

    @cached_property
    def experiment(self) -> Experiment:
        """Its own, or else the longest run and the shortest step that its members propose."""
        layout = self.layout
        members = [member for member in layout.subsystems.values() if not member.is_relay]
        each = [m.contents.experiment if m.contents else Experiment() for m in members]
        duration = layout.duration or max(e.duration for e in each)
        return Experiment(0.0, duration, layout.step or min(e.step for e in each))

    @cached_property
    def traced(self) -> dict[str, list[str]]:
        return traced_outputs(self.layout)

    @cached_property
    def warnings(self) -> list[str]:
        """What is doubtful about it before any run."""
        layout = self.layout
        found = list(layout.warnings)
        for name, subsystem in layout.subsystems.items():
            found += within(name, warnings_of(subsystem.network) if subsystem.network else ())
        return [*found, *loose_actuators(layout.subsystems, layout.sources)]

    def refuse_connected(self, inputs: Iterable[str]) -> None:
        """Raises a ModelError for each of these inputs that a connection feeds already."""
        layout = self.layout
        if connected := [name for name in inputs if layout.names.get(name) in layout.sources]:
            public = {endpoint: name for name, endpoint in layout.names.items()}
            raise ModelError(
                *(
                    f"input {name!r}: {public[layout.sources[layout.names[name]]]} feeds it "
                    "already; leave it out, or remove that connection"
                    for name in connected
                )
            )

    def fmu(self, name: str) -> Unpacked:
        """One of its FMUs, ready to run. It is exported on first use."""
        if name not in self.unpacked:
            with tempfile.TemporaryDirectory(prefix="shaftnet-") as folder:
                path = Path(folder, "exported.fmu")
                self.layout.subsystems[name].export(path, ["host"])
                self.unpacked[name] = Unpacked(path, label=f"component {name!r}")
        return self.unpacked[name]

    def _member(self, subsystem: Subsystem) -> Member:
        if self._as_fmus or subsystem.is_foreign:
            return loaded_member(self.fmu(subsystem.name), subsystem.parameters)
        if subsystem.network:
            return native_member(tables_of(subsystem.network))
        if subsystem.c_model:
            return native_member(subsystem.c_model)
        assert subsystem.recipe
        slave_class, data, resources = subsystem.recipe
        folder = temporary_folder(self) if resources else Path()
        for inside, content in resources.items():
            (folder / inside).parent.mkdir(parents=True, exist_ok=True)
            (folder / inside).write_bytes(content)
        build = partial(build_component, slave_class, data, folder)
        return python_member(subsystem.variables, build, is_reused=subsystem.kind == "bodies")

    @cached_property
    def members(self) -> dict[str, Member]:
        return {name: self._member(each) for name, each in self.layout.subsystems.items()}

    @cached_property
    def _sources(self) -> dict[str, dict[str, Endpoint]]:
        sources: dict[str, dict[str, Endpoint]] = defaultdict(dict)
        for (fmu, name), source in self.layout.sources.items():
            sources[fmu][name] = source
        return sources

    @cached_property
    def _signals_outside(self) -> set[str]:
        """The members with a signal that feeds someone else's FMU."""
        fed = (self._sources[name] for name, member in self.members.items() if member.outside)
        return {
            fmu for each in fed for fmu, name in each.values() if name.startswith(f"{SIGNALS}.")
        }

    def _authored(self, fmu: str) -> list[str]:
        """What a network's expressions read, if an FMU is initialised from what they give."""
        if not (fmu in self._signals_outside and self.layout.subsystems[fmu].network):
            return []
        return [name for name in self._sources[fmu] if name.startswith(f"{INPUTS}.")]

    def tasks(self, own_steps: Mapping[str, float], starts: StartValues) -> list[Task]:
        """`starts` are values to set before the start, by the names that users see."""
        layout, tasks = self.layout, []
        given = {
            self.texts.get(name) or layout.names[name]: value for name, value in starts.items()
        }
        for fmu, member in self.members.items():
            subsystem, sources = layout.subsystems[fmu], self._sources[fmu]
            own = {name: value for (owner, name), value in given.items() if owner == fmu}
            parameters = {**subsystem.parameters, **own}
            feedback = [name for name in feedback_inputs(subsystem) if name in sources]
            has_shafts = any(end.fmu == fmu for shaft in layout.shafts for end in shaft.ends)
            # An SSP shows its shafts only as connections.
            has_shafts |= subsystem.is_foreign and any(map(is_shaft_input, sources))
            step = own_steps.get(fmu, 0.0)
            lines = {n: line for n in sources if (line := layout.conversions.get((fmu, n)))}
            wiring = sources, feedback, has_shafts, lines, self._authored(fmu)
            tasks.append(Task(fmu, member, parameters, step, *wiring, is_relay=subsystem.is_relay))
        return tasks

    def stated_steps(self, step: float) -> dict[str, float]:
        """The scene's `steps`. At its default step, an FMU that was made for one step takes it."""
        members = self.layout.subsystems.items() if step == self.experiment.step else ()
        made_for = {name: m.contents.fixed_step for name, m in members if m.contents}
        return {**{name: own for name, own in made_for.items() if own}, **self.layout.steps}

    def whole_duration(self, duration: float | str, step: float | str) -> float | str:
        """Lengthened if it would end in a shorter step, which a member cannot take."""
        length = checked("step", step, STEP)
        steps = self.stated_steps(length)
        rigid = (fmu for fmu, each in self._described if not each.takes_variable_steps)
        return whole_duration([n for n in rigid if steps.get(n, length) == length], duration, step)

    def own_steps(self, step: float) -> dict[str, float]:
        """For a run whose steps may have any length, which a member may be unable to take."""
        fixed = {name: step for name, m in self.members.items() if not m.takes_variable_steps}
        return {**fixed, **self.stated_steps(step)}
