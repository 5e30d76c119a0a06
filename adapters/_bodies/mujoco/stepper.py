"""Bodies on MuJoCo. The loop is c/engine.c; this builds its model, and rebuilds it as joints go."""

import ctypes
import logging
from array import array
from collections.abc import Iterator, Mapping, Sequence
from ctypes import c_double, c_int32, c_void_p
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError, SimulationError
from shaftnet.core._base.optional import import_mujoco

from ..._common.c_model import CModel
from ..._common.geometry import Move, compose
from ..extension import Extension, Part
from ..initial_pose import InitialPose
from ..lower import split_state
from ..model import LONGEST_TICK, BodyModel
from ..substeps import blow_up
from ..topology import Topology
from .assembly import carry_over, set_margins, starting_speeds, static_penetrations
from .engine import Failure, address_of, call, doubles, engine, foreign_calls, new_array
from .flex import body_name, describe_soft
from .links import Links
from .placement import Placement
from .spec import describe

_Found = TypeVar("_Found", bound=Extension)
_QUESTION = ctypes.CFUNCTYPE(None, c_void_p, c_int32)
_SOLVER_TOLERANCE = 1e-12
# In m/s. Sets a floor under the kinetic energy, for bodies that are nearly at rest.
_LEAST_SPEED = 0.1
# Members of sn_world that have room for a double for each of MuJoCo's speeds.
_WORK = ("is_joined", "guessed", "after", "unmoved", "spare", "sums", "sizes")


def part_array(parts: Sequence[Part]) -> Any:
    """An array of sn_part."""
    listed = new_array("sn_part", len(parts))
    listed[:] = [(part.kind, ctypes.addressof(part.c)) for part in parts]
    return listed


class Stepper(Links):
    """The `world` of the extensions. `laws` are the bodies' own, whose variables come first."""

    def __init__(self, model: BodyModel, starts: Sequence[InitialPose], laws: CModel) -> None:
        super().__init__(model, starts)
        mujoco = self._mujoco = import_mujoco()
        # Left alone, MuJoCo writes its warnings to a file in the working directory.
        if mujoco.get_mju_user_warning() is None:
            mujoco.set_mju_user_warning(logging.getLogger("mujoco").info)
        self._state_kind = mujoco.mjtState.mjSTATE_INTEGRATION
        # The extensions and their parts, in the order of their calls.
        self.parts: list[Part] = []
        # A part may replace it in any of its hooks.
        self.topology = Topology()
        self.placement = Placement(starts)
        # What the members of `c` point at.
        self._kept: dict[str, Any] = {"tables": laws}
        self._raised: BaseException | None = None
        # From the first model: a later one has the road of the place that a vehicle has reached.
        self._margins: dict[str, float] | None = None

        c, self._law_state = self.c, laws.tables["initial"].copy()
        # An sn_body_state for each body.
        self.body_states, _ = split_state(self._law_state, len(starts))
        for member, value in foreign_calls().items():
            setattr(c, member, value)
        places = np.array(laws.places, np.int32)
        self._point(laws=laws.struct(), law_state=self._law_state, law_places=places)
        c.law_count, c.is_uneven = len(places), model.ground.is_uneven
        c.least_energy = sum(body.mass for body in model.bodies) * _LEAST_SPEED**2 / 2
        # MuJoCo holds a strut's tangent and a wheel's plane for a tick.
        c.longest_tick = LONGEST_TICK if model.has_linear_wheels else model.settings.max_sub_step

    def _point(self, **targets: Any) -> None:
        self._kept |= targets
        for member, target in targets.items():
            is_array = isinstance(target, np.ndarray)
            setattr(self.c, member, target.ctypes.data if is_array else ctypes.addressof(target))

    def find(self, kind: type[_Found]) -> _Found | None:
        return next((each for each in self.parts if isinstance(each, kind)), None)

    def overlap(self, first: int, second: int) -> float:
        """How deep the shapes of two rigid bodies are inside each other, in m."""
        geoms = self._model.body_geomadr[self._ids[[first, second]]]
        return -float(self._mujoco.mj_geomDistance(self._model, self._data, *geoms, 0.0, None))

    def find_contacts(self) -> Iterator[tuple[frozenset[str], float, bool]]:
        """For each contact: the names of its bodies, its depth in m, and whether one is soft."""
        model = self._model
        self._mujoco.mj_kinematics(model, self._data)
        self._mujoco.mj_flex(model, self._data)
        self._mujoco.mj_collision(model, self._data)
        contacts = self._data.contact
        for geoms, flexes, gap in zip(contacts.geom, contacts.flex, contacts.dist, strict=True):
            sides = zip(geoms, flexes, strict=True)
            pair = frozenset(body_name(self._mujoco, model, *side) for side in sides)
            yield pair, -gap, min(geoms) < 0

    def particle_places(self, body: int) -> Array:
        """Where a soft body's particles are now, in the order of `particle_grid`."""
        return self._particle_sets[body].places(self._data.xpos)

    def change_region(self, link: int, particles: list[int]) -> None:
        """Gives a region other particles. Its pose follows when the links are next located."""
        if particles != self._particle_sets[link].chosen:
            self._fill_region(link, particles).bind(self._mujoco, self._model, self._links[link])

    # Assembly.

    def assemble(self, values: Array, was_read: Any) -> None:
        """Builds MuJoCo's model, and publishes the start. The arrays are those of sn_world."""
        in_c = [part for part in self.parts if part.kind is not None]
        self._by_address = {ctypes.addressof(part.c): part for part in in_c}
        self._beginning = [p for p in self.parts if type(p).begin_step is not Part.begin_step]
        self._reporting = [p for p in self.parts if type(p).report is not Part.report]
        self._most_rows = sum(part.max_rows for part in self.parts)
        self._question = _QUESTION(self._answer)
        self.c.ask, self.c.part_count = address_of(self._question), len(in_c)
        rows = new_array("sn_row", self._most_rows)
        self._point(parts=part_array(in_c), rows=rows, values=values, was_read=was_read)

        self._build()
        self.run("locate")
        self.run("assemble")
        for part in self.parts:
            part.after_assembly()
        self.follow_topology()
        # Room for any later topology: a body that leaves its tree gains at most 7 positions, and 6
        # numbers in each of 3 other arrays.
        self._state_size = self._own_state_size + 25 * len(self.names)
        self._data.qvel[:] = starting_speeds(
            self._mujoco, self._model, self._starts, self._speed_matrices
        )
        self.run("begin", self.body_model.settings.max_sub_step)
        for part in self._reporting:
            part.report()

    def _speed_matrices(self) -> tuple[Array, Array]:
        """From MuJoCo's speeds to the links' twists, and to the speeds that locks hold at 0."""
        self.run("collect_forces", self.body_model.settings.max_sub_step)
        count = self._model.nv
        twists, locks = np.zeros((6 * len(self.names), count)), np.zeros((self.c.row_count, count))
        call("sn_engine_matrices", self.c, np.zeros(count, np.intc), twists, locks)
        return twists, locks[locks.any(axis=1)]

    def _describe(self) -> Any:
        mujoco, topology = self._mujoco, self.topology
        spec = describe(mujoco, self.body_model, self._starts, topology.branches)
        if self._most_rows:
            # Our rows may touch any body, so all must be in one island.
            spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
            spec.option.tolerance = _SOLVER_TOLERANCE
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_FILTERPARENT
        for start in self._starts:
            # MuJoCo precomputes the mass matrix of a "simple" body, and would miss mass scaling.
            spec.body(start.body.name).simple = False
        for first, second in sorted(map(sorted, topology.excluded_pairs)):
            spec.add_exclude(bodyname1=first, bodyname2=second)
        describe_soft(mujoco, spec, self.body_model.bodies, topology.excluded_pairs)
        # Our matrices are on MuJoCo's stack, with room for every entry. Little of it is touched.
        spec.memory = 2**26 + 128 * (6 * len(spec.bodies) + self._most_rows) ** 2
        return spec

    def _build(self) -> None:
        try:
            model = self._describe().compile()
        except ValueError as error:
            raise ModelError(
                f"MuJoCo refuses the bodies ({' '.join(str(error).split())}); "
                "check that masses and sizes are in kg and m"
            ) from None
        mujoco, branches = self._mujoco, self.topology.branches
        self._model, self._built = model, self.topology
        self._data, self._scratch = mujoco.MjData(model), mujoco.MjData(model)
        c = self.c
        c.m, c.d, c.scratch = model._address, self._data._address, self._scratch._address
        self._bind_links(mujoco, model, branches)
        wheels = [corner.wheel for start in self._starts for corner in start.corners]
        struts = np.array([model.body(wheel.name).jntadr[0] for wheel in wheels], np.int32)
        roots = [model.body(branch.child).rootid[0] for branch in branches]
        self._point(
            struts=struts,
            speeds=self._data.qvel,
            is_jointed=np.isin(model.body_rootid[model.dof_bodyid], roots),
            **{member: np.zeros(model.nv) for member in _WORK},
        )
        if wheels:
            rises = [rise for start in self._starts for rise in start.compressions]
            self._data.qpos[model.jnt_qposadr[struts]] = rises
            self.run("set_wheels")
        if self._margins is None:
            self._margins = static_penetrations(mujoco, model, self._data, self._starts)
        set_margins(model, self._margins)
        self.placement.bind(model, self._data, self._ids)
        self._point(is_frozen=self.placement.is_frozen)

    def follow_topology(self) -> None:
        if self.topology is not self._built and self.topology != self._built:
            old = self._model, self._data
            self._build()
            carry_over(self._mujoco, *old, self._model, self._data)
            self.run("locate")

    # Stepping.

    def start(self, time: float) -> None:
        self.run("start", time)
        for part in self.parts:
            part.start()

    def step(self, step: float) -> None:
        for part in self._beginning:
            part.begin_step(step)
        self.follow_topology()
        self.run("step", step)
        for part in self._reporting:
            part.report()

    def move(self, moves: Mapping[int, Move]) -> None:
        """Moves bodies at once. Those that share a tree of `topology` must move alike."""
        self.follow_topology()
        self.placement.move(moves)
        for number in self._particle_sets:
            if move := moves.get(self.whole(number)):
                attitude = doubles(self._links[number].state, "attitude")
                attitude[:] = compose(move.turn, attitude.tolist())
        self.run("locate")

    def run(self, task: str, number: float = 0.0) -> None:
        """Runs one of engine.c's tasks."""
        calls = engine()
        function = getattr(calls, f"sn_task_{task}")
        if code := calls.sn_engine_run(ctypes.byref(self.c), function, c_double(number)):
            raise self._error(code)

    def _answer(self, address: int, subject: int) -> None:
        try:
            answer = self._by_address[address].answer(subject)
            self.follow_topology()
            self.c.answer = answer
        except BaseException as error:  # ctypes would discard it
            self._raised = error

    def _error(self, code: int) -> BaseException:
        c = self.c
        if code == Failure.RAISED:
            # Only Ctrl-C can land outside the `try` above.
            raised, self._raised = self._raised or KeyboardInterrupt(), None
            return raised
        if code >= Failure.FORCED:
            return self._by_address[c.failed].failure(code, c.amount)
        if code == Failure.BAD_START:
            return ModelError("the forces at the start overflow; check their units")
        if code == Failure.FATAL:
            message = ctypes.string_at(c.message).decode(errors="replace")
            return SimulationError(f"MuJoCo failed to step the bodies: {message}")
        if code == Failure.WARNED:
            return blow_up(f"MuJoCo reports {self._mujoco.mjtWarning(int(c.amount)).name}")
        causes = {
            Failure.OVERFLOWED: "an acceleration overflows",
            Failure.UNMET: "MuJoCo finds no forces that meet the joints and contacts",
            Failure.MADE_ENERGY: f"their joints have made {c.amount:.3g} J out of nothing",
        }
        return blow_up(causes[Failure(code)])

    # Saved states.

    @property
    def _own_state_size(self) -> int:
        return int(self._mujoco.mj_stateSize(self._model, self._state_kind))

    @cached_property
    def _saved(self) -> list[Array]:
        links = (doubles(link, "state") for link in self._links)
        parts = (view for part in self.parts for view in part.saved())
        return [doubles(self.c, "state"), self._law_state, *links, *parts]

    def state(self) -> Array:
        """Padded, so that its length does not depend on the topology."""
        own = np.zeros(self._state_size)
        size = self._own_state_size
        self._mujoco.mj_getState(self._model, self._data, own[:size], self._state_kind)
        return np.concatenate([*self._saved, own])

    def restore(self, state: Sequence[float]) -> None:
        numbers = np.frombuffer(array("d", state))
        for view in self._saved:
            view[:], numbers = numbers[: len(view)], numbers[len(view) :]
        for part in self.parts:
            part.after_restore()
        if self.topology != self._built:
            self._build()
        self._mujoco.mj_resetData(self._model, self._data)
        own = numbers[: self._own_state_size]
        self._mujoco.mj_setState(self._model, self._data, own, self._state_kind)
        self.run("locate")
