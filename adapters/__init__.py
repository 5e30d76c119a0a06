"""Rigid bodies, tyres and blocks of your own, as components that run beside a network."""

from ._actuators.stroke import StrokePose, stroke_pose
from ._blocks.block import Block, DataFile, Input, Output, Parameter
from ._blocks.module import Module, Side
from ._blocks.read_table import read_table

__all__ = [
    "Block",
    "DataFile",
    "Input",
    "Module",
    "Output",
    "Parameter",
    "Side",
    "StrokePose",
    "read_table",
    "stroke_pose",
]
