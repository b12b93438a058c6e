"""The lowest level: xDSL's `hw` and `comb`, the `rtl` ops that hold state, and a builder for all three."""

from siloom.dialects.rtl.builder import Circuit, Netlist, Ram, rom
from siloom.dialects.rtl.names import Names, identifier
from siloom.dialects.rtl.ops import RTL, KeepOp, MulOp, RamOp, RegOp, RomOp
from siloom.dialects.rtl.signals import Signal, Wire, all_of, any_of, bits_for, cat, const, mul, mux, select

__all__ = [
    "RTL",
    "Circuit",
    "KeepOp",
    "MulOp",
    "Names",
    "Netlist",
    "Ram",
    "RamOp",
    "RegOp",
    "RomOp",
    "Signal",
    "Wire",
    "all_of",
    "any_of",
    "bits_for",
    "cat",
    "const",
    "identifier",
    "mul",
    "mux",
    "rom",
    "select",
]
