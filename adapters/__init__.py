"""Rigid bodies, tyres and blocks of your own, as components that run beside a network."""

from ._block import Block, DataFile, Input, Output, Parameter

__all__ = ["Block", "DataFile", "Input", "Output", "Parameter"]
