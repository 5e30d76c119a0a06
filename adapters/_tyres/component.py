"""Tyres as a component: each publishes its force law about the present slip, for the network."""

from collections.abc import Mapping
from typing import Any

from .._common.c_component import CComponent
from .lower import lower_tyres
from .model import check_tyres


class Tyres(CComponent):
    """Built from a scene's `tyres` and `wheels`. Every output is 0 until the first step. Only a
    tyre that relaxes remembers anything of the step before."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        super().__init__(lower_tyres(check_tyres(data)))
