"""Bodies that joints and other extensions act on, stepped one sub-step at a time.

With M the mass matrix, c the bias force, and J and λ the rows and forces of all constraints:

    M (v₊ − v) = h (applied − c + Jᵀ λ),    q₊ = q + h v₊
"""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import ModelError

from ..._common.geometry import Triple, cross, minus, plus, to_body
from ..constraints import RIGID, ConstraintRow, JacobianRow
from ..extension import Extension, StepHooks
from ..initial_pose import InitialPose
from ..model import BodyModel
from ..motion import Motion, MotionSlices
from ..substeps import MOST_HALVINGS, SLIGHT_TURN, StepControl, blow_up
from ..topology import Topology
from .assembly import carry_over, starting_speeds
from .coriolis import Coriolis
from .flex import add_soft_contacts, body_name, describe_soft
from .free_stepper import FreeStepper
from .kinematics import Kinematics
from .solver_rows import SolverRows, active_contacts, add_placeholders, inverse_inertia
from .spec import describe

_Found = TypeVar("_Found", bound=Extension)
_SOLVER_ROUNDS = 200
_SOLVER_TOLERANCE = 1e-12


class JointedStepper(FreeStepper, Kinematics):
    """The `world` of the extensions: they read its kinematics, and add forces and rows to it."""

    takes_world_torque = True
    _branch_loads: tuple[list[list[float]], list[list[float]]] | None

    def __init__(self, model: BodyModel, initial_poses: Sequence[InitialPose]) -> None:
        super().__init__(model, initial_poses)
        self._number_bodies(model, initial_poses)
        # The extensions and their parts, in the order of their calls.
        self.hooks: list[StepHooks] = []
        # An extension may replace it in `begin_step` and in `rejects_substep`.
        self.topology = Topology()
        self.time = 0.0
        self._control = StepControl(sum(body.mass for body in model.bodies))
        self._body_at = {a.pose.start: body for body, a in enumerate(self.slices, start=1)}

    def find(self, kind: type[_Found]) -> _Found | None:
        return next((each for each in self.hooks if isinstance(each, kind)), None)

    # For an extension's `apply_forces`.

    def apply_force(self, jacobian: JacobianRow, force: float) -> None:
        for body, wrench in jacobian:
            self._wrenches[body] += np.multiply(wrench, force)

    def add_row(self, row: ConstraintRow) -> ConstraintRow:
        self.added_rows.append(row)
        return row

    # For its other hooks. Forces and accelerations are those of the last solve.

    def accelerations_of(self, jacobians: Sequence[JacobianRow]) -> Array:
        """J q̈ for each row, from all forces. The term J̇ q̇ is left out."""
        return self._matrix(jacobians) @ self._accelerations

    def inverse_inertia(
        self,
        jacobians: Sequence[JacobianRow],
        active: Sequence[ConstraintRow],
        step: float,
        contacts: bool,
    ) -> Array:
        """The matrix of speeds that `jacobians` gain per unit impulse over `step`, while the rows
        `active` hold, and the loaded contacts too if `contacts`."""
        engine = self._mujoco, self._model, self._data
        matrix = self._matrix([*jacobians, *(row.jacobian for row in active)])
        compliance = []
        for row in active:
            free = self.free_mobility(row.jacobian) or 1.0
            damper = (free if row.per_inertia else 1.0) / (row.damping * step)
            compliance.append(max(RIGID * free, damper))
        if contacts and self._data.ncon:
            contact_matrix, contact_compliance = active_contacts(*engine)
            matrix = np.vstack([matrix, contact_matrix])
            compliance += contact_compliance.tolist()
        return inverse_inertia(*engine, matrix, compliance)

    def branch_load(self, child: int, point: Sequence[float]) -> tuple[Triple, Triple]:
        """The force that a branch puts on its child, and the torque about `point`. Only valid in
        `rejects_substep`, and in `begin`."""
        if self._branch_loads is None:
            data = self._data
            # MuJoCo finds a branch's load from its child's balance of forces, so it must be told of
            # all the others.
            data.xfrc_applied[self._rigid_ids] = (self._wrenches + self._row_wrenches)[self._rigid]
            if self._particle_sets:
                add_soft_contacts(self._mujoco, self._model, data)
            self._coriolis.find_branch_loads()
            centres = data.subtree_com[self._root_ids]
            self._branch_loads = data.cfrc_int[self._ids].tolist(), centres.tolist()
        (*torque, x, y, z), centre = (part[child] for part in self._branch_loads)
        return (x, y, z), plus(torque, cross(minus(centre, point), (x, y, z)))

    def shift(self, body: int, displacement: Sequence[float]) -> None:
        """Moves the root of a tree at once, with no change of its speed."""
        self._data.joint(self._model.body_jntadr[self._ids[body]]).qpos[:3] += displacement
        self._locate()

    def set_moments(self, bodies: Sequence[int], moments: Array) -> None:
        """Replaces principal moments of inertia, until the topology next changes."""
        self._model.body_inertia[self._ids[bodies]] = moments

    def overlap(self, first: int, second: int) -> float:
        """How deep the shapes of two rigid bodies are inside each other, in m."""
        geoms = self._model.body_geomadr[self._ids[[first, second]]]
        return -float(self._mujoco.mj_geomDistance(self._model, self._data, *geoms, 0.0, None))

    def find_contacts(self) -> Iterator[tuple[frozenset[str], float, bool]]:
        """For each contact: the names of its bodies, its depth in m, and whether one is soft."""
        model, contacts = self._model, self._data.contact
        self._mujoco.mj_collision(model, self._data)
        for geoms, flexes, gap in zip(contacts.geom, contacts.flex, contacts.dist, strict=True):
            sides = zip(geoms, flexes, strict=True)
            pair = frozenset(body_name(self._mujoco, model, *side) for side in sides)
            yield pair, -gap, min(geoms) < 0

    # Assembly and stepping.

    def assemble(self) -> None:
        self._body_wrenches = np.zeros((len(self.names), 6))
        self._build()
        for each in self.hooks:
            each.after_assembly()
        self._follow_topology()
        # Room for any later topology: a body that leaves its tree gains at most 7 positions, and 6
        # numbers in each of 3 other arrays.
        self._state_size = len(super().state()) + 25 * len(self.names)
        self._collect_forces(self.max_sub_step)
        locks = self._matrix([row.jacobian for row in self.added_rows if row.is_lock])
        self._velocities[:] = starting_speeds(
            self._mujoco, self._model, self._initial_poses, self.poses, self._to_twists, locks
        )
        self._locate()

    def _build(self) -> None:
        mujoco, topology = self._mujoco, self.topology
        spec = describe(mujoco, self.body_model, self._initial_poses, topology.branches)
        # Our rows may touch any body, so the Jacobian must be dense and in one island.
        spec.option.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_FILTERPARENT
        spec.option.tolerance = _SOLVER_TOLERANCE
        for initial in self._initial_poses:
            # MuJoCo precomputes the mass matrix of a "simple" body, and would miss `set_moments`.
            spec.body(initial.body.name).simple = False
        for first, second in sorted(map(sorted, topology.excluded_pairs)):
            spec.add_exclude(bodyname1=first, bodyname2=second)
        describe_soft(mujoco, spec, self.body_model.bodies, topology.excluded_pairs)
        placeholders = sum(each.max_rows for each in self.hooks)
        add_placeholders(mujoco, spec, placeholders)
        self._compile(spec)
        self._offset_penetration()
        self._built = topology
        self._bind_bodies()

        model = self._model
        self._rows = SolverRows(mujoco, model, self._data, placeholders, self.inverse_masses)
        self._rigid = np.array([n for n in range(len(self.names)) if not self.is_soft(n)])
        self._rigid_ids, self._root_ids = self._ids[self._rigid], model.body_rootid[self._ids]
        roots = [model.body(branch.child).rootid[0] for branch in topology.branches]
        self._is_jointed = np.isin(model.body_rootid[model.dof_bodyid], roots)
        self._struts = [
            [where[own.wheels] for where in self._strut_places[1:]] for own in self.slices
        ]
        self._locate()

    def _follow_topology(self) -> None:
        if self.topology != self._built:
            old = self._model, self._data
            self._build()
            carry_over(self._mujoco, *old, self._model, self._data)
            self._locate()

    def apply(self, slices: MotionSlices, wrench: Sequence[float]) -> None:
        self._body_wrenches[self._body_at[slices.pose.start]] = wrench

    def motion(self) -> Motion:
        positions, velocities = list[float](), list[float]()
        for body, (struts, dofs) in enumerate(self._struts, start=1):
            pose, twist = self.poses[body], self.twists[body]
            positions += (*pose.position, *self._quaternion(body))
            velocities += (*twist[:3], *to_body(pose.rotation, twist[3:]))
            if len(struts):
                positions += self._positions[struts].tolist()
                velocities += self._velocities[dofs].tolist()
        return Motion(positions, velocities, self._loads.tolist())

    def accelerations(self) -> list[float]:
        self._collect_forces(self.max_sub_step)
        self._solve(self.max_sub_step)
        if not np.isfinite(self._accelerations).all():
            raise ModelError("the forces at the start overflow; check their units")
        rates: list[float] = []
        all_rates = (self._body_jacobians @ self._accelerations).tolist()
        for body, (struts, _) in enumerate(self._struts, start=1):
            spin = to_body(self.poses[body].rotation, all_rates[body][3:])
            rates += (*all_rates[body][:3], *spin, *[0.0] * len(struts))
        return rates

    def _run_substeps(self, h: float, count: int) -> None:
        for _ in range(count):
            self._substep(h)

    def _substep(self, h: float, halvings: int = MOST_HALVINGS) -> None:
        while True:
            self._follow_topology()
            self._collect_forces(h)
            self._solve(h)
            self._mujoco.mj_checkAcc(self._model, self._data)
            self._check_health()
            if self._data.solver_niter[0] >= _SOLVER_ROUNDS:
                raise blow_up("MuJoCo finds no forces that meet the joints and contacts")
            coriolis, workless, kinetic, turn = self._errors(h)
            # Only a gain counts as an error, since workless rows rightly take energy in an impact.
            error = abs(coriolis) + max(workless, 0)
            if halvings and self._control.is_too_long(error, kinetic, turn):
                self._substep(h / 2, halvings - 1)
                self._substep(h / 2, halvings - 1)
                return
            if not any(each.rejects_substep(h) for each in self.hooks):
                break
        self._control.accept(coriolis + workless, kinetic, h)
        # With the discrete integrator, the acceleration is the mean over the sub-step.
        self._velocities += h * self._accelerations
        self._mujoco.mj_integratePos(self._model, self._positions, self._velocities, h)
        self._data.qacc_warmstart[:] = self._accelerations
        self._mujoco.mj_checkPos(self._model, self._data)
        self._mujoco.mj_checkVel(self._model, self._data)
        self._check_health()
        self.time += h
        self._locate()
        for each in self.hooks:
            each.after_substep(h)

    def _collect_forces(self, h: float) -> None:
        self._wrenches = self._body_wrenches.copy()
        self.added_rows: list[ConstraintRow] = []
        for each in self.hooks:
            each.apply_forces(h)

    def _solve(self, h: float) -> None:
        mujoco, model, data, rows = self._mujoco, self._model, self._data, self._rows
        data.xfrc_applied[self._rigid_ids] = 0
        self._applied[:] = self._wrenches.ravel() @ self._to_twists
        rows.lay_out(self.added_rows, self._to_twists)
        # Only `mj_forward` prepares contacts for this integrator, so run it with no iterations.
        self._options.timestep, self._options.iterations = h, 0
        mujoco.mj_forward(model, data)
        self._options.iterations = _SOLVER_ROUNDS
        rows.write(h)
        is_joined = self._is_jointed | rows.matrix.any(axis=0)
        self._coriolis = Coriolis(mujoco, model, data, is_joined, h)
        mujoco.mj_fwdAcceleration(model, data)
        mujoco.mj_fwdConstraint(model, data)
        if len(self._loads):
            mujoco.mj_sensorAcc(model, data)
        self._accelerations: Array = data.qacc.copy()
        self._row_wrenches = rows.read(h)
        self._branch_loads = None

    def _errors(self, h: float) -> tuple[float, float, float, float]:
        """For the solved sub-step: the spurious energy from Coriolis forces and that from workless
        rows, the kinetic energy, and the largest rotation of a body that a lock holds."""
        after = self._velocities + h * self._accelerations
        turns = h * np.linalg.norm(self._body_jacobians[:, 3:] @ after, axis=1)
        if turns.max() < SLIGHT_TURN:
            return 0.0, 0.0, 0.0, 0.0
        momenta = np.empty_like(after)
        self._mujoco.mj_mulM(self._model, self._data, momenta, self._velocities)
        kinetic = float(momenta @ self._velocities) / 2
        locks = (row for row in self.added_rows if row.is_lock and not row.at_any_spin)
        locked = {body for row in locks for body, _ in row.jacobian}
        turn = turns[list(locked)].max(initial=0.0)
        return self._coriolis.spurious_energy(after), self._rows.spurious_work(h), kinetic, turn

    def state(self) -> list[float]:
        """Padded, so that its length does not depend on the topology."""
        numbers = super().state()
        padding = [0.0] * (self._state_size - len(numbers))
        return [self.time, *self._control.energies, *numbers, *padding]

    def restore(self, state: Sequence[float]) -> None:
        """Restore the extensions first, since they set the topology."""
        if self.topology != self._built:
            self._build()
        self.time, *self._control.energies = state[:3]
        super().restore(state[3 : 3 + self._mujoco.mj_stateSize(self._model, self._state_kind)])
        self._locate()
