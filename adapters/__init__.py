"""Rigid bodies, tyres and blocks of your own, as components that run beside a network."""

from ._block import Block, DataFile, Input, Output, Parameter
from ._bodies import Bodies
from ._magic_formula import MagicFormula
from ._tir import read_tir
from ._tyre_model import embed_tyre_files
from ._tyres import Tyres

__all__ = [
    "Block",
    "Bodies",
    "DataFile",
    "Input",
    "MagicFormula",
    "Output",
    "Parameter",
    "Tyres",
    "embed_tyre_files",
    "read_tir",
]
