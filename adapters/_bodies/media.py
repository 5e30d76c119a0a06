"""The air and the water that bodies and blades move through."""

from collections.abc import Sequence
from typing import Annotated

from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import Number, Vector


class Medium(Element):
    density: Annotated[float, Number("Its density", "kg/m3", minimum=0)]
    flow: Annotated[Sequence[float], Vector("Its velocity, in the world's axes", "m/s")] = (0, 0, 0)

    @classmethod
    def label(cls, name: object) -> str:
        return f"the {cls.__name__.lower()}"


class Air(Medium):
    density: Annotated[float, Number("Its density, for blades", "kg/m3", minimum=0)] = 1.2


class Water(Medium):
    density: Annotated[float, Number("Its density", "kg/m3", minimum=0)] = 1000.0
    level: Annotated[float, Number("Height of its surface", "m")] = 0.0
