"""Rigid bodies, tyres and blocks of your own, as components that run beside a network."""

from ._block import Block, DataFile, Input, Output, Parameter
from ._data_table import read_table
from ._module import Module, Side

__all__ = ["Block", "DataFile", "Input", "Module", "Output", "Parameter", "Side", "read_table"]
