"""What an element excites, for analyses in the frequency domain.

With θ the angle of the part that it follows, each harmonic is the torque

    Re(A exp(i order θ)) = amplitude cos(order θ + phase),    A = amplitude exp(i phase)

So orders count turns of that part, and a positive phase leads.
"""

from collections.abc import Callable, Mapping
from dataclasses import field

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Array
from ..._base.struct import Struct
from ..._declaration.element import Element

Amplitudes = NDArray[np.complex128]  # speed, order
# A part's speed in rad/s, at each of the speeds that are swept.
SpeedOf = Callable[[str], Array]
# The value in effect of one of the element's numbers, by its attribute's name.
ValueOf = Callable[[str], float]


class Spectrum(Struct):
    follows: str  # the part whose angle is θ
    orders: Array  # above 0
    torques: Mapping[str, Amplitudes]  # on each part
    # For a link: what adds to the `torque`, and to other outputs, that its parts' motion gives it.
    link_torque: Amplitudes | None = None
    outputs: Mapping[str, Amplitudes] = field(default_factory=dict)
    # For a rigid link, which follows its `a`: the angle by which `b` leads that.
    lead: Amplitudes | None = None


class Periodic(Element):
    """An element that may excite."""

    def _spectra(self, speed_of: SpeedOf, value_of: ValueOf) -> list[Spectrum]:
        raise NotImplementedError

    def _rippled_parts(self) -> tuple[str, ...]:
        return ()


def rippled_parts(element: Element) -> tuple[str, ...]:
    """The parts on which its leverage varies with an angle."""
    return element._rippled_parts() if isinstance(element, Periodic) else ()


def spectra(element: Element, speed_of: SpeedOf, value_of: ValueOf) -> list[Spectrum]:
    """The harmonics of any element at steady speeds, without their mean. Most have none."""
    return element._spectra(speed_of, value_of) if isinstance(element, Periodic) else []
