"""The families of whole cars. They are made on demand, since the launch integrates its answer."""

from .._case import Case
from .._family import NeedsData
from . import _launch, _outside_data, _road, _split_grip
from ._car import COUPLED, STRAIGHT

OUTSIDE_DATA = (
    NeedsData("Magic Formula against MFeval", _outside_data.mfeval),
    NeedsData("The driver follows UDDS", _outside_data.udds, is_long=True),
)


def in_one_fmu() -> list[Case]:
    return [_launch.launch(STRAIGHT), *_split_grip.cases(STRAIGHT), *_road.cases(STRAIGHT)]


def coupled() -> list[Case]:
    return [
        _launch.launch(COUPLED),
        *_split_grip.cases(COUPLED),
        *_road.cases(COUPLED),
        _road.top_speed(),
    ]
