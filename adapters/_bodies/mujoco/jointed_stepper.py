"""When a sub-step of joined bodies is halved, and when their motion has blown up.

Bodies that joints and other extensions act on, stepped one MuJoCo sub-step at a time.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError, SimulationError

from ..._common.geometry import Triple, cross, minus, plus, to_body
from ..extension import Extension
from ..initial_pose import InitialPose
from ..model import BodyModel
from .assembly import carry_over, starting_speeds
from .constraints import JacobianRow, Row, Rows, describe_spares, spread
from .coriolis import Coriolis
from .flex import add_soft_contacts, describe_soft
from .free_stepper import Address, Engine, Motion, blow_up, pieces
from .kinematics import Kinematics
from .spec import Branch, describe

MOST_HALVINGS = 6
# In one sub-step, in rad: too little to matter, and too much for a lock, which is linear.
SLIGHT_TURN, _MOST_TURN = 0.005, 0.25
# Shares of the kinetic energy: what one sub-step may make, and what ends the run if it is made
# within about the time after it, in s.
_MOST_MADE, _BLOWN_UP, _MEMORY = 1e-4, 0.25, 1.0
# Bodies count as moving at least this fast, in m/s.
_LEAST_SPEED = 0.1


class StepControl:
    def __init__(self, mass: float) -> None:
        self._least_energy = mass * _LEAST_SPEED**2 / 2
        # The energy made lately, and the highest kinetic energy lately.
        self.memory = [0.0, 0.0]

    def is_too_long(self, made: float, kinetic: float, locked_turn: float) -> bool:
        """`made` is the size of the sub-step's error in energy."""
        return made > _MOST_MADE * (kinetic + self._least_energy) or locked_turn > _MOST_TURN

    def accept(self, made: float, kinetic: float, h: float) -> None:
        fading = math.exp(-h / _MEMORY)
        total, highest = (fading * number for number in self.memory)
        self.memory = total, highest = [max(total + made, 0.0), max(highest, kinetic)]
        if total > _BLOWN_UP * (highest + self._least_energy):
            raise blow_up(f"their joints have made {total:.3g} J out of nothing")


_Found = TypeVar("_Found", bound=Extension)
_SOLVER_ROUNDS = 200
_SOLVER_TOLERANCE = 1e-12


class Topology(NamedTuple):
    """What only a compile can change. Branches may leave it, but none may join."""

    branches: tuple[Branch, ...] = ()
    # The pairs of bodies that do not collide.
    apart: frozenset[frozenset[str]] = frozenset()


class Mechanics(Engine, Kinematics):
    takes_world_torque = True
    _branch_loads: tuple[list[list[float]], list[list[float]]] | None

    def __init__(self, model: BodyModel, stances: Sequence[InitialPose]) -> None:
        super().__init__(model, stances)
        self._number_bodies(model, stances)
        self.extensions: list[Extension] = []
        # An extension may replace it in `begin_step` and in `objects`.
        self.topology = Topology()
        self.time = 0.0
        self._control = StepControl(sum(body.mass for body in model.bodies))
        self._body_at = {a.pose.start: body for body, a in enumerate(self.addresses, start=1)}

    def find(self, kind: type[_Found]) -> _Found | None:
        return next((each for each in self.extensions if isinstance(each, kind)), None)

    # For an extension's `act`.

    def push(self, lever: JacobianRow, force: float) -> None:
        for body, wrench in lever:
            self._pushes[body] += np.multiply(wrench, force)

    def add(self, row: Row) -> Row:
        self._added.append(row)
        return row

    # For its other hooks. These tell of the sub-step that was solved last.

    @property
    def solved_rows(self) -> Sequence[Row]:
        return self._added

    def accelerations_of(self, levers: Sequence[JacobianRow]) -> Array:
        """From all forces, and without the part that comes from the levers' own turning."""
        return spread(levers, len(self.names)) @ self.jacobian @ self._accelerations

    def branch_load(self, child: int, point: Sequence[float]) -> tuple[Triple, Triple]:
        """The force that a branch puts on its child, and the torque about `point`. Only valid in
        `objects`, and in `begin`."""
        if self._branch_loads is None:
            data = self.data
            # MuJoCo takes whatever force it does not know of for the branch's.
            data.xfrc_applied[self._rigid_ids] = (self._pushes + self._row_wrenches)[self._rigid]
            if self._clouds:
                add_soft_contacts(self.mujoco, self.model, data)
            self._coriolis.find_branch_loads()
            centres = data.subtree_com[self._root_ids]
            self._branch_loads = data.cfrc_int[self.ids].tolist(), centres.tolist()
        (*torque, x, y, z), centre = (part[child] for part in self._branch_loads)
        return (x, y, z), plus(torque, cross(minus(centre, point), (x, y, z)))

    def shift(self, body: int, displacement: Sequence[float]) -> None:
        """Moves a body that hangs from nothing, at once."""
        self.data.joint(self.model.body_jntadr[self.ids[body]]).qpos[:3] += displacement
        self._locate()

    # The engine's own part.

    def assemble(self) -> None:
        self._held = np.zeros((len(self.names), 6))
        self._build()
        # A body that leaves its tree gains at most 7 positions, and 6 numbers in 3 other arrays.
        self._state_size = len(super().state()) + 25 * len(self.names)
        self._gather(self.max_sub_step)
        held = [row.lever for row in self._added if row.is_lock]
        held_rows = spread(held, len(self.names)) @ self.jacobian
        self._velocities[:] = starting_speeds(self, self.stances, held_rows)
        self._locate()

    def _build(self) -> None:
        mujoco, topology = self.mujoco, self.topology
        spec = describe(mujoco, self.body_model, self.stances, topology.branches)
        # The rows that replace the spare ones may touch any body.
        spec.option.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_FILTERPARENT
        spec.option.tolerance = _SOLVER_TOLERANCE
        for stance in self.stances:
            # MuJoCo would not see a simple body's moments change.
            spec.body(stance.body.name).simple = False
        for first, second in sorted(map(sorted, topology.apart)):
            spec.add_exclude(bodyname1=first, bodyname2=second)
        describe_soft(mujoco, spec, self.body_model.bodies, topology.apart)
        for extension in self.extensions:
            extension.describe(spec)
        spare = sum(extension.most_rows for extension in self.extensions)
        describe_spares(mujoco, spec, spare)
        self._compile(spec)
        self._offset_sinking()
        self._built = topology
        self._bind_bodies()

        model = self.model
        self._rows = Rows(mujoco, model, self.data, spare, np.array(self.mobility))
        self._rigid = np.array([n for n in range(len(self.names)) if not self.is_soft(n)])
        self._rigid_ids, self._root_ids = self.ids[self._rigid], model.body_rootid[self.ids]
        roots = [model.body(branch.child).rootid[0] for branch in topology.branches]
        self._is_jointed = np.isin(model.body_rootid[model.dof_bodyid], roots)
        self._struts = [
            [model.jnt_qposadr[model.body(corner.wheel.name).jntadr[0]] for corner in s.corners]
            for s in self.stances
        ]
        self._locate()
        for extension in self.extensions:
            extension.bind()

    def _follow_topology(self) -> None:
        if self.topology != self._built:
            old = self.model, self.data
            self._build()
            carry_over(self.mujoco, *old, self.model, self.data)
            self._locate()

    def apply(self, address: Address, wrench: Sequence[float]) -> None:
        self._held[self._body_at[address.pose.start]] = wrench

    def motion(self) -> Motion:
        positions, velocities = list[float](), list[float]()
        for body, struts in enumerate(self._struts, start=1):
            pose, twist = self.poses[body], self.twists[body]
            positions += (*pose.position, *self._quaternion(body))
            velocities += (*twist[:3], *to_body(pose.rotation, twist[3:]))
            if struts:
                positions += self._positions[struts].tolist()
                velocities += [0.0] * len(struts)
        return Motion(positions, velocities, self._loads.tolist())

    def accelerations(self) -> list[float]:
        self._gather(self.max_sub_step)
        self._solve(self.max_sub_step)
        if not np.isfinite(self._accelerations).all():
            raise ModelError("the forces at the start overflow; check their units")
        rates: list[float] = []
        all_rates = (self._jacobians @ self._accelerations).tolist()
        for body, struts in enumerate(self._struts, start=1):
            spin = to_body(self.poses[body].rotation, all_rates[body][3:])
            rates += (*all_rates[body][:3], *spin, *[0.0] * len(struts))
        return rates

    def advance(self, duration: float) -> None:
        count = pieces(duration, self.max_sub_step)
        try:
            for _ in range(count):
                self._sub_step(duration / count)
        except self.mujoco.FatalError as error:
            raise SimulationError(f"MuJoCo failed to step the bodies: {error}") from None

    def _sub_step(self, h: float, halvings: int = MOST_HALVINGS) -> None:
        while True:
            self._follow_topology()
            self._gather(h)
            self._solve(h)
            self.mujoco.mj_checkAcc(self.model, self.data)
            self._check_health()
            if self.data.solver_niter[0] >= _SOLVER_ROUNDS:
                raise blow_up("MuJoCo finds no forces that meet the joints and contacts")
            turning, idle, kinetic, turn = self._errors(h)
            # Idle rows rightly take energy in an impact.
            if halvings and self._control.is_too_long(abs(turning) + max(idle, 0), kinetic, turn):
                self._sub_step(h / 2, halvings - 1)
                self._sub_step(h / 2, halvings - 1)
                return
            if not any(extension.objects(h) for extension in self.extensions):
                break
        self._control.accept(turning + idle, kinetic, h)
        # The discrete integrator's acceleration is the step itself.
        self._velocities += h * self._accelerations
        self.mujoco.mj_integratePos(self.model, self._positions, self._velocities, h)
        self.data.qacc_warmstart[:] = self._accelerations
        self.mujoco.mj_checkPos(self.model, self.data)
        self.mujoco.mj_checkVel(self.model, self.data)
        self._check_health()
        self.time += h
        self._locate()
        for extension in self.extensions:
            extension.follow(h)

    def _gather(self, h: float) -> None:
        self._pushes = self._held.copy()
        self._added: list[Row] = []
        for extension in self.extensions:
            extension.act(h)

    def _solve(self, h: float) -> None:
        mujoco, model, data, rows = self.mujoco, self.model, self.data, self._rows
        data.xfrc_applied[self._rigid_ids] = 0
        self._applied[:] = self._pushes.ravel() @ self.jacobian
        rows.lay_out(self._added, self.jacobian)
        # Only the whole pipeline prepares contacts for this integrator, so run it with no solve.
        self._options.timestep, self._options.iterations = h, 0
        mujoco.mj_forward(model, data)
        self._options.iterations = _SOLVER_ROUNDS
        rows.write(h)
        is_joined = self._is_jointed | rows.jacobian.any(axis=0)
        self._coriolis = Coriolis(mujoco, model, data, is_joined, h)
        mujoco.mj_fwdAcceleration(model, data)
        mujoco.mj_fwdConstraint(model, data)
        if len(self._loads):
            mujoco.mj_sensorAcc(model, data)
        self._accelerations: Array = data.qacc.copy()
        self._row_wrenches = rows.read(h)
        self._branch_loads = None

    def _errors(self, h: float) -> tuple[float, float, float, float]:
        """Of the solved sub-step: the energy that Coriolis forces and idle rows make, the kinetic
        energy, and the most that a body under a lock turns."""
        after = self._velocities + h * self._accelerations
        turns = h * np.linalg.norm(self._jacobians[:, 3:] @ after, axis=1)
        if turns.max() < SLIGHT_TURN:
            return 0.0, 0.0, 0.0, 0.0
        momenta = np.empty_like(after)
        self.mujoco.mj_mulM(self.model, self.data, momenta, self._velocities)
        kinetic = float(momenta @ self._velocities) / 2
        locks = (row for row in self._added if row.is_lock and not row.at_any_spin)
        locked = {body for row in locks for body, _ in row.lever}
        turn = turns[list(locked)].max(initial=0.0)
        return self._coriolis.energy_made(after), self._rows.idle_work(h), kinetic, turn

    def state(self) -> list[float]:
        """As long for one topology as for another."""
        numbers = super().state()
        padding = [0.0] * (self._state_size - len(numbers))
        return [self.time, *self._control.memory, *numbers, *padding]

    def restore(self, state: Sequence[float]) -> None:
        """The extensions have their memory back, and have set the topology."""
        if self.topology != self._built:
            self._build()
        self.time, *self._control.memory = state[:3]
        super().restore(state[3 : 3 + self.mujoco.mj_stateSize(self.model, self._state_kind)])
        self._locate()
