"""The drive and gauge of an actuator that has no node, so that its signals go to the host.

The host gives a speed and an angle, and takes a force or a torque.
"""

from dataclasses import dataclass

from shaftnet.core._base.errors import ModelError
from shaftnet.core._coupling.flanges import TRUSTED_SHARE, next_load

from ..._bodies.substeps import count_steps
from ..._common.geometry import dot, minus, plus
from ..._common.variable_list import VariableList, live, output
from ..model.actuators import Blade, Motor, Spin
from ..model.check import ActuatorModel
from .base import ActuatorLaw
from .oar import plate_law, stroke_pose
from .signals import SignalGroup

# The longest interval (s) between samples of a blade's force.
_BLADE_SAMPLE = 1 / 240


@dataclass
class _HostState:
    sent: float = 0.0
    # At the start of the last step.
    speed: float | None = None
    step: float = 0.0
    effort: float = 0.0
    effort_before: float = 0.0
    # The estimate of the host's other torques.
    load: float = 0.0


class HostGauge:
    """Gives the angle that a profile runs over."""

    def __init__(
        self, variables: VariableList, name: str, gauge: SignalGroup, node: SignalGroup | None
    ) -> None:
        """`node` has the host's signals of the actuator's node, if that is what it follows."""
        self._gauge, self._word = gauge, "node" if node else "over"
        motion = (
            live("overSpeed", "rad/s", "Speed of what its profile runs over"),
            live("overAngle", "rad", "Angle of what its profile runs over"),
        )
        self._inputs = node or SignalGroup(variables, "", name, motion)

    def begin_step(self, elapsed: float) -> None:
        speed, angle = (self._inputs[self._word + signal] for signal in ("Speed", "Angle"))
        self._gauge.write(speed=speed, angle=angle, time=elapsed)


class HostDrive:
    def __init__(self, variables: VariableList, law: ActuatorLaw, model: ActuatorModel) -> None:
        self._law, self._model = law, model
        self._fields = model.actuators[law.name]
        if self._fields.law == "motor" and not getattr(self._fields, "inertia", None):
            raise ModelError(
                f"actuator {law.name!r}: with no node, a motor must know what it turns; "
                "add `inertia`, or the `node`"
            )
        self._state = _HostState()
        law.saved.append(self._state)
        is_linear = self._fields.is_linear
        self._effort, unit = ("force", "N") if is_linear else ("torque", "N.m")
        motion = [live("nodeSpeed", "m/s" if is_linear else "rad/s", "Speed of what it acts on")]
        if not is_linear:
            motion.append(live("nodeAngle", "rad", "Angle of what it acts on"))
        self.inputs = SignalGroup(variables, "", law.name, motion)
        self._readouts = law.add_outputs(
            output(self._effort, unit, f"Mean {self._effort} over the last step"),
            output("power", "W", "Mean power over the last step"),
            output("work", "J", "Work done so far"),
        )

    def begin_step(self, elapsed: float) -> None:
        self._law.feedback.write(speed=self.inputs["nodeSpeed"], time=elapsed)
        if "nodeAngle" in self.inputs:
            self._law.feedback.write(angle=self.inputs["nodeAngle"])

    def end_step(self, step: float) -> None:
        state, fields, feedback = self._state, self._fields, self._law.feedback
        speed = feedback["speed"]
        gained = 0.0 if state.speed is None else speed - state.speed
        if isinstance(fields, Motor | Spin):
            effort = self._motor_torque(fields, gained, step)
        elif isinstance(fields, Blade):
            effort = self._thrust(fields, step)
        else:
            sent = self._law.demands["sent"]
            effort, state.sent = (sent - state.sent) / step, sent
        # The last step's work was booked at the speed that it started with.
        work = feedback["work"] + state.effort * state.step * gained / 2 + effort * step * speed
        state.speed, state.step = speed, step
        state.effort, state.effort_before = effort, state.effort
        feedback.write(work=work, power=effort * speed)
        self._readouts.write(work=work, power=effort * speed, **{self._effort: effort})

    def _motor_torque(self, fields: Motor | Spin, gained: float, step: float) -> float:
        """Like a speed flange, it assumes a share of the inertia and estimates the load.

        torque = gain (target - end speed),  end speed = speed + (torque + load) / damping
        """
        state, demands, feedback = self._state, self._law.demands, self._law.feedback
        damping = (fields.inertia or 0.0) * TRUSTED_SHARE / step
        state.load = next_load(state.load, gained * damping, state.effort_before, state.step / step)
        softness = 1 + (damping / fields.gain if fields.gain else 0.0)
        wanted = (damping * (demands["target"] - feedback["speed"]) - state.load) / softness
        feedback.write(limited=0 < demands["limit"] < abs(wanted))
        return min(max(wanted, -demands["limit"]), demands["limit"])

    def _thrust(self, blade: Blade, step: float) -> float:
        """The mean force along x, on a level hull at z = 0 that moves along x."""
        demands, hull = self._law.demands, (self._law.feedback["speed"], 0.0, 0.0)
        count, total = count_steps(step, _BLADE_SAMPLE), 0.0
        for sample in range(count):
            strokes = demands["strokes"] - demands["rate"] * step * (sample + 0.5) / count
            point, velocity, normal = stroke_pose(blade.oar, strokes)
            drag, flow = plate_law(blade, self._model.water, self._model.air, point[2])
            through = dot(normal, minus(flow, plus(hull, velocity, demands["rate"])))
            total += drag * abs(through) * through * normal[0]
        return total / count * demands["share"]
