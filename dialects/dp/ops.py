"""The operation that holds a kernel's circuit."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np
from xdsl.ir import Attribute, Data, Dialect, Operation, SSAValue
from xdsl.irdl import attr_def, irdl_attr_definition, irdl_op_definition, traits_def, var_operand_def, var_result_def
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import Pure

from siloom.dialects.dp.cells import ACCUMULATORS, Kind, Rate
from siloom.dialects.dp.circuit import Circuit
from siloom.dialects.dp.evaluate import Levels
from siloom.dialects.dp.rules import verify_circuit
from siloom.dialects.dp.text import CircuitParser, print_circuit
from siloom.dialects.flow.kernels import KernelOp, RatedOp
from siloom.dialects.interpreter import Executable
from siloom.dialects.qint import range_of, shape_of
from siloom.dialects.qint.arrays import holding
from siloom.dialects.qint.types import is_integer_tensor
from siloom.dialects.syntax import integer
from siloom.support.arrays import Array


@irdl_attr_definition
class CellsAttr(Data[Circuit]):
    """`#dp.cells<...>`, with a line for each cell."""

    name = "dp.cells"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Circuit:
        with parser.in_angle_brackets():
            return CircuitParser(parser).circuit()

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            with printer.indented():
                print_circuit(self.data, printer)
            printer.print_string("\n")

    def verify(self) -> None:
        verify_circuit(self.data)


@irdl_op_definition
class CircuitOp(RatedOp, Executable):
    """The whole body of a kernel. Each element of an operand or a result has the width of its type's range."""

    name = "dp.circuit"
    inputs = var_operand_def()
    outputs = var_result_def()
    cells = attr_def(CellsAttr)
    traits = traits_def(Pure())

    @staticmethod
    def of(circuit: Circuit, inputs: Sequence[SSAValue], types: Sequence[Attribute]) -> "CircuitOp":
        every, ways = _rate(circuit)
        attributes = {"every": integer(every), "ways": integer(ways), "cells": CellsAttr(circuit)}
        return CircuitOp.create(operands=inputs, result_types=types, attributes=attributes)

    @property
    def circuit(self) -> Circuit:
        return self.cells.data

    def update(self, circuit: Circuit) -> None:
        self.cells = CellsAttr(circuit)

    def evaluate(self, *operands: Array) -> Sequence[Array]:
        """The operands' leading axis is of consecutive steps, and the results' is of the steps that give one."""
        levels = Levels(self.circuit.cells, [x.reshape(len(x), -1) for x in operands])
        results = []
        for value, lanes in zip(self.outputs, self.circuit.results, strict=True):
            words = np.stack([levels.read(bits, range_of(value).lo < 0) for bits in lanes], axis=1)
            # A spare lane may leave its range, so results are the bits as they stand, and are not checked against it.
            results.append(holding(words[levels.emits], 1 << range_of(value).bits).reshape(-1, *shape_of(value)))
        return results

    def verify_(self) -> None:
        circuit = self.circuit
        self.require(
            self.inputs and all(map(is_integer_tensor, (*self.inputs, *self.outputs))), "it works on !qint.int tensors"
        )
        wanted = [(prod(shape_of(value)), {range_of(value).bits}) for value in self.outputs]
        self.require(
            [(len(lanes), set(map(len, lanes))) for lanes in circuit.results] == wanted,
            "there must be a word of its type's width for each element of each result",
        )
        for cell in (cell for cell in circuit.cells if cell.kind is Kind.INPUT):
            operand, lane = cell.param
            exists = operand < len(self.inputs) and lane < prod(shape_of(self.inputs[operand]))
            self.require(
                exists and cell.width <= range_of(self.inputs[operand]).bits,
                "an input cell must be the low bits of an operand's element",
            )
        self.require(
            _rate(circuit) == (self.every.value.data, self.ways.value.data),
            "every and ways must be those of the accumulators, or 1 if there are none",
        )


def _rate(circuit: Circuit) -> Rate:
    return next((cell.param for cell in circuit.cells if cell.kind in ACCUMULATORS), Rate(1, 1))


def circuit_of(kernel: KernelOp) -> CircuitOp | None:
    """The kernel's circuit, if it has been lowered to one."""
    first = kernel.body.block.first_op
    return first if isinstance(first, CircuitOp) else None


def circuits(root: Operation) -> Iterator[CircuitOp]:
    return (op for op in root.walk() if isinstance(op, CircuitOp))


Dp = Dialect("dp", [CircuitOp], [CellsAttr])
