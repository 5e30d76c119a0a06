"""Rigid bodies and tyres, as components that the network can be solved together with."""

from ._bodies import Bodies
from ._magic_formula import MagicFormula
from ._tir import read_tir
from ._tyre_model import embed_tyre_files
from ._tyres import Tyres

__all__ = ["Bodies", "MagicFormula", "Tyres", "embed_tyre_files", "read_tir"]

from ._block import Block, DataFile, Input, Output, Parameter

__all__ = ["Block", "DataFile", "Input", "Output", "Parameter"]
