"""What clutches and brakes share: static friction, and a temperature."""

from typing import Annotated

from .._declaration.equations import WHOLE, KindEquations, Record
from .._declaration.fields import Number
from .._declaration.formula import Formula, where

ROOM_TEMPERATURE = 293.15

Peak = Annotated[
    float,
    Number("Static over sliding friction", minimum=1, needs="peak", neutral=1),
]
HeatCapacity = Annotated[
    float,
    Number("Gives it a temperature: heat per degree", "J/K", positive=True, needs="heat_capacity"),
]
Cooling = Annotated[
    float, Number("Heat shed per degree above ambient", "W/K", minimum=0, needs="heat_capacity")
]
Ambient = Annotated[
    float, Number("Temperature that it cools to", "K", positive=True, needs="heat_capacity")
]
InitialTemperature = Annotated[
    float,
    Number(
        "Temperature at the start; 0 takes the ambient one",
        "K",
        minimum=0,
        initial=True,
        needs="heat_capacity",
    ),
]


def brake_share(
    eq: KindEquations, row: Record, brake: Formula, limit: Formula
) -> tuple[Formula, Formula]:
    """A brake's share of a row that other dry friction is in too, and its heat so far."""
    # They share the row's torque and heat in proportion to their limits. A limit changes only
    # between ticks, and the heat so far is booked when it does.
    share, heat_at_change, loss_at_change = eq.memory(), eq.memory(), eq.memory()
    heat = heat_at_change + share * (row.loss - loss_at_change)
    eq.after_change(heat_at_change, heat)
    eq.after_change(loss_at_change, row.loss)
    eq.after_change(share, where(brake, brake / limit, 0))
    return share, heat


def declare_friction(eq: KindEquations, row: Record, heat: Formula, power: Formula) -> None:
    """Adds static friction to a friction `row`, and a temperature that the total `heat` raises.

    `power` is the rate of that heat.
    """
    if eq.has("peak"):
        eq.define(row.peak, eq.field("peak"))
    declare_temperature(eq, heat, power)


def declare_temperature(eq: KindEquations, heat: Formula, power: Formula | None = None) -> None:
    if not eq.has("heat_capacity"):
        return
    capacity, ambient, initial = map(eq.field, ("heat_capacity", "ambient", "initial_temperature"))
    temperature, heat_so_far = eq.memory(), eq.memory()
    eq.start(temperature, where(initial, initial, ambient))
    # capacity dT/dt = power - cooling (T - ambient), solved for a steady power over the span:
    #   T' = T + (heat / capacity - x (T - ambient)) (1 - e^-x) / x,  x = cooling span / capacity.
    # With e^x cut to five terms, that is still stable and has the exact steady state.
    x = eq.field("cooling") * WHOLE.span / capacity
    series = ((x / 24 + 1 / 6) * x + 1 / 2) * x + 1
    rise = (heat - heat_so_far) / capacity - x * (temperature - ambient)
    eq.after_tick(temperature, temperature + rise / (x + 1 / series))
    eq.after_tick(heat_so_far, heat)
    if power is not None:
        warming = (power - eq.field("cooling") * (temperature - ambient)) / capacity
        eq.rates.append((temperature, "temperature", warming))
    eq.output(temperature=temperature)
