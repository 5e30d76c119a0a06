"""The assignments by which a transmission hands its load from one gear's clutches to another's."""

from collections.abc import Collection, Sequence
from functools import reduce

from .._base.struct import Struct
from .._declaration.formula import (
    Formula,
    as_formula,
    logical_not,
    logical_or,
    minimum,
    sign,
    where,
)
from .functions import time_since
from .program import Writer


class ShiftedClutch(Struct):
    """Where the kernel holds one of a transmission's clutches."""

    gears: Collection[int]  # in which it is closed
    engage: int
    way: int | None  # a user's own kind of clutch has none
    capacity: int
    torque_output: int


class Shifter(Struct):
    """Where the kernel holds a transmission. Each number but the `gears` is that of a field."""

    name: str
    gears: Sequence[int]  # rising
    states_its_gear: bool
    clutches: Sequence[ShiftedClutch]
    gear: int
    shift_time: int
    in_force: int
    shifting: int
    shifts: int
    lacks_gear: int


def _is_among(gear: Formula, gears: Collection[int]) -> Formula:
    return reduce(logical_or, (gear == each for each in gears), as_formula(0))


def write_shifts(
    w: Writer, number: int, box: Shifter, asked: Formula, shift_time: Formula
) -> dict[int, Formula]:
    """The value of each field that it drives. Its events are those of chart `number`."""
    clock = w.clock
    last_target, was_shifting, began, in_force, shifts = (w.memory() for _ in range(5))
    exists = w.kept(_is_among(asked, box.gears))
    target = w.kept(where(exists, asked, last_target))
    # The start is no shift. Nor is the first tick's gear, if the model states none.
    is_running = clock.interval if box.states_its_gear else clock.elapsed
    begins = w.kept(where(is_running, target != last_target, 0))
    w.advance(began, where(begins, clock.now, began))
    age = w.kept(time_since(w, began))
    ends_later = age + clock.interval < shift_time * (1 - 1e-9)
    shifting = w.kept(logical_or(begins, was_shifting) * ends_later)
    # The ramp's mean over the tick, and its end in the tick that gets there.
    progress = w.kept(where(shifting, (age + clock.interval / 2) / shift_time, 1))
    w.afterwards(last_target, target)
    w.afterwards(was_shifting, shifting)
    event = w.assign(w.memory(), where(begins, target - box.gears[0] + 1, 0))
    event.role, event.detail = "TRANSITION", number

    values = {
        box.in_force: w.advance(in_force, where(shifting, in_force, target)),
        box.shifting: shifting,
        box.shifts: w.advance(shifts, shifts + begins),
        box.lacks_gear: logical_not(exists),
    }
    for clutch in box.clutches:
        last, first, way = w.memory(), w.memory(), w.memory()
        closes = w.kept(_is_among(target, clutch.gears))
        torque = w.program.probe(clutch.torque_output, w.clock_number, is_mean=True)
        capacity = Formula("RELATIVE", member=clutch.capacity)
        # One that opens starts from the torque that it carries, and passes it only that way.
        carried = where(capacity, minimum(abs(torque) / capacity, last), 0)
        w.advance(first, where(begins, where(closes, last, carried), first))
        w.advance(way, where(begins, where(closes, 0, sign(torque)), way))
        # engage = first + (closes - first) progress
        engage = w.kept(where(shifting, first + (closes - first) * progress, closes))
        w.afterwards(last, engage)
        values[clutch.engage] = engage
        if clutch.way is not None:
            values[clutch.way] = where(shifting, way, 0)
    return values
