"""Compile trained neural networks to vendor-neutral SystemVerilog."""

from siloom.support.errors import CompileError

__all__ = ["CompileError"]
