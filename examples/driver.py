"""A driver who follows a drive cycle with throttle, brake, clutch and gear lever.

This is a user's own component: drive-cycle.toml names it, and the scene makes an FMU of it.
"""

import math

import numpy as np

from shaftnet.adapters import Block, DataFile, Input, Output, Parameter, read_table

RPM = math.pi / 30  # in rad/s
CYCLE_COLUMNS = {"time|cycSecs": "s", "speed|velocity|v|mps|cycMps": "m/s"}

# The gains are low enough for two steps of delay at 30 Hz, which a Jacobi master has.
SPEED_GAIN = 2.0  # m/s² for each m/s of error
LEARNING_GAIN = 0.5  # the same, for each second that the error lasts
REV_GAIN = 1.2  # N·m for each rad/s that the engine is off the speed wanted of it
PREVIEW = 0.3  # s
HOLDING_DECELERATION = 1.0  # m/s² worth of brake, at rest
GEAR_KEPT_FOR = 1.5  # s


def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


class Driver(Block):
    cycle = DataFile("CSV file with the columns time (s) and speed (m/s)")
    ratios = Parameter("The gearbox's ratios, from first gear up")
    final_drive = Parameter("Ratio from gearbox to wheels", default=3.9)
    wheel_radius = Parameter("Rolling radius", "m", default=0.3)
    mass = Parameter("The car's mass, as the driver judges it", "kg", default=1500)
    engine_torque = Parameter("Torque at full throttle, roughly", "N.m", default=220)
    engine_friction = Parameter("Torque that turning the engine takes", "N.m", default=18)
    clutch_capacity = Parameter("Torque that the clutch holds", "N.m", default=450)
    idle_rpm = Parameter("Below this the clutch slips", "rpm", default=950)
    upshift_rpm = Parameter("Shift up here on a light throttle", "rpm", default=2600)
    downshift_rpm = Parameter("Shift down here on a light throttle", "rpm", default=1200)
    shift_time = Parameter("How long the clutch stays open in a shift", "s", default=0.2)

    speed = Input("The car's speed", "m/s")
    engine_speed = Input("The engine's speed", "rad/s")

    throttle = Output("Throttle, from 0 to 1")
    engage = Output("Clutch engagement, from 0 to 1")
    ratio = Output("Ratio of the gear that is in", discrete=True)
    brake = Output("Brake torque for each of four wheels", "N.m")
    gear = Output("The gear that is in", start=1, discrete=True)
    target = Output("The cycle's speed", "m/s")

    def start(self) -> None:
        self.times, self.speeds = read_table(self.cycle, CYCLE_COLUMNS)
        if (backwards := self.times[self.speeds < 0]).size:
            raise ValueError(f"the cycle's speed is below 0 at {backwards[0]:g} s; drive forwards")
        self.shifted_at = -math.inf
        # The acceleration that drag, slope and misjudgement have been taking away.
        self.learned = 0.0
        self.target = self.cycle_speed(self.time)
        self.ratio = self.ratios[0]

    def step(self, step: float) -> None:
        force = self.mass * self.wanted_acceleration(step)
        self.choose_gear()
        self.work_pedals(force, step)
        self.target = self.cycle_speed(self.time + step)

    def cycle_speed(self, time: float) -> float:
        return float(np.interp(time, self.times, self.speeds))

    def leverage(self, gear: float) -> float:
        """Engine rad/s for each m/s, which is also newtons for each N·m."""
        return float(self.ratios[int(gear) - 1] * self.final_drive / self.wheel_radius)

    def wanted_acceleration(self, step: float) -> float:
        ahead = self.cycle_speed(self.time + PREVIEW)
        if ahead == 0 and self.speed < 0.2:
            return -HOLDING_DECELERATION
        error = self.target - self.speed
        if self.throttle < 1:
            self.learned += LEARNING_GAIN * error * step
        return (ahead - self.target) / PREVIEW + SPEED_GAIN * error + self.learned

    def choose_gear(self) -> None:
        if self.time - self.shifted_at < GEAR_KEPT_FOR:
            return
        rpm = self.speed * self.leverage(self.gear) / RPM
        # A heavy foot holds each gear for longer.
        eagerness = 1 + 1.2 * self.throttle**2
        if rpm > self.upshift_rpm * eagerness and self.gear < len(self.ratios):
            self.gear, self.shifted_at = self.gear + 1, self.time
        elif rpm < self.downshift_rpm * eagerness and self.gear > 1:
            self.gear, self.shifted_at = self.gear - 1, self.time
        self.ratio = self.ratios[int(self.gear) - 1]

    def work_pedals(self, force: float, step: float) -> None:
        leverage = self.leverage(self.gear)
        gearbox_speed, idle = self.speed * leverage, self.idle_rpm * RPM
        torque = clamp(force / leverage, -self.engine_friction, self.engine_torque)
        if self.time - self.shifted_at < self.shift_time - step / 2:
            torque = self.engage = 0.0
        elif gearbox_speed < idle:
            # Pulling away: the clutch meters the torque, and leaves enough to keep the engine up.
            torque = clamp(torque, 0, 0.7 * self.engine_torque)
            self.engage = torque / self.clutch_capacity
        else:
            self.engage = min(1, max(self.engage + step, torque / self.clutch_capacity))

        # Until the clutch is home, the throttle also brings the engine to the gearbox's speed.
        off_speed = max(gearbox_speed, idle) - self.engine_speed if self.engage < 1 else 0
        wanted = torque + self.engine_friction + REV_GAIN * off_speed
        self.throttle = clamp(wanted / self.engine_torque, 0, 1)
        self.brake = max(0, torque * leverage - force) * self.wheel_radius / 4
