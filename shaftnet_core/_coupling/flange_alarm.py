"""Raises an alarm when the coupling at a flange goes unstable.

Both tests compare the coupling with its own past, so they need no scale from the user. A slow
instability shows as created energy, and a fast one as a torque that swings every few steps.
"""

from .._declaration.equations import WHOLE, KindEquations
from .._declaration.formula import Formula, Term, maximum, where

# Energy that the coupling creates is suspect past this share of the host's peak work, plus the work
# of this many steps, which allows for the signals' delay.
_GAINED_SHARE, _STEPS_IN_FLIGHT = 0.4, 3
# The alarm comes once the peak power then grows by the first factor, with no single step's growth
# as large as the second. Such a jump is an impact.
_POWER_GROWTH, _POWER_JUMP = 2, 1.5

# A torque swings if its change over one step or two passes this share of its size, as it does at
# periods of 2 to 40 steps.
_ROUGH_SHARE = 0.3
# Swings under these shares of the largest torque and of the speed are a solver's noise.
_TORQUE_NOISE, _SPEED_NOISE = 0.01, 1e-5
_RECENT_STEPS, _PAST_STEPS = 10, 50
# The alarm takes this many steps of swinging. It must come before an overflow, so a step in which
# the swing grows by one of these factors counts as several.
_MOST_SWINGING_STEPS = 150
_WEIGHT_OF_GROWTH = {1.25: 8, 10: 30}


def _moving_mean(eq: KindEquations, value: Formula, steps: int) -> Formula:
    mean = eq.memory()
    eq.after_step(mean, mean + (value - mean) / steps)
    return mean


def _peak(eq: KindEquations, value: Formula) -> Formula:
    peak = eq.memory()
    eq.after_step(peak, maximum(peak, abs(value)))
    return peak


def _gains_energy(
    eq: KindEquations, gained: Formula, host_work: Formula, power: Formula
) -> Formula:
    peak_power, power_when_sound = _peak(eq, power), eq.memory()
    allowed = _peak(eq, host_work) * _GAINED_SHARE + peak_power * WHOLE.step * _STEPS_IN_FLIGHT
    is_suspect = (gained > allowed) * (peak_power < eq.history(peak_power, 1)[0] * _POWER_JUMP)
    eq.after_step(power_when_sound, where(is_suspect, power_when_sound, peak_power))
    return peak_power > power_when_sound * _POWER_GROWTH


def _chatters(eq: KindEquations, torque: Formula, speed: Formula) -> Formula:
    last_swing, swinging_steps = eq.memory(), eq.memory()
    torque_change = maximum(*(abs(torque - earlier) for earlier in eq.history(torque, 2)))
    swing, past_swing = (_moving_mean(eq, torque_change, n) for n in (_RECENT_STEPS, _PAST_STEPS))
    size = _moving_mean(eq, abs(torque), _RECENT_STEPS)
    speed_swing = _moving_mean(eq, abs(speed - eq.history(speed, 1)[0]), _RECENT_STEPS)
    swings = (
        (swing > size * _ROUGH_SHARE + _peak(eq, torque) * _TORQUE_NOISE)
        * (speed_swing > (abs(speed) + 1) * _SPEED_NOISE)
        # Ringing that dies away after an impact does not count.
        * (swing > past_swing / 2)
    )
    weight: Term = 1
    for growth, steps in _WEIGHT_OF_GROWTH.items():
        weight = where(swing > last_swing * growth, steps, weight)
    eq.after_step(
        swinging_steps, where(swings, swinging_steps + weight, maximum(swinging_steps - 2, 0))
    )
    eq.after_step(last_swing, swing)
    return swinging_steps > _MOST_SWINGING_STEPS


def declare_alarm(
    eq: KindEquations, torque: Formula, speed: Formula, work: Formula, host_step_work: Formula
) -> None:
    """Declares the outputs `energy_residual` and `alarm`.

    `work` is the network's total work on the host. `host_step_work` is what the host took in the
    latest step that its signals cover.
    """
    host_work, earlier_work, residual, raised, alarm = (eq.memory() for _ in range(5))
    eq.after_step(host_work, host_work + host_step_work)
    # The host's signals are a step old, so the network's last step is left out on both sides.
    eq.after_step(residual, earlier_work - host_work)
    eq.after_step(earlier_work, work)
    power = maximum(abs(torque * speed), abs(host_step_work) / WHOLE.step)
    gains_energy = _gains_energy(eq, -residual, host_work, power)
    code = where(_chatters(eq, torque, speed), 2, gains_energy)
    eq.after_step(raised, where(code > alarm, code, 0))
    eq.after_step(alarm, maximum(alarm, raised))
    # `just_raised` must follow `alarm` directly: a native FMU reads it to know when to log.
    eq.output(energy_residual=residual, alarm=alarm, just_raised=raised)
