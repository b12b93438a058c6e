"""What a finished circuit costs, counted cell by cell, and how fast it can be clocked."""

from siloom.dialects.dp.cells import ACCUMULATORS, Cell, Kind
from siloom.dialects.dp.circuit import Circuit
from siloom.dialects.dp.ops import circuit_of
from siloom.dialects.flow import KernelOp
from siloom.support.device import Device
from siloom.support.resources import Resources
from siloom.transforms import cost
from siloom.transforms.dp.pipeline import input_arrival
from siloom.transforms.dp.timing import Graph


def _circuit(kernel: KernelOp) -> Circuit:
    holder = circuit_of(kernel)
    assert holder, "the kernel has not been through convert-qint-to-dp"
    return holder.circuit


def _cell_area(cell: Cell, device: Device) -> Resources:
    match cell.kind:
        case Kind.INPUT | Kind.ADDRESS:
            return Resources()
        case Kind.ROM if cell.param.block:
            return cost.block_memory(cell.param.schedule.depth, cell.width, device) or Resources()
        case Kind.ROM:
            return cost.logic_table(cell.param.schedule.depth, cell.width, device)
        case Kind.READ:
            return cost.block_memory(len(cell.param), cell.width, device) or Resources()
        case Kind.LOOKUP:
            return cost.logic_table(len(cell.param), cell.width, device)
        case Kind.MUL:
            return Resources(dsp=1)
        case Kind.LESS:
            return Resources(lut=len(cell.inputs[0]) / 2)
        case Kind.TOTAL if len(cell.inputs) == 2:
            return Resources(dsp=1, lut=cell.width, ff=cell.width)
    return Resources(lut=cell.width, ff=cell.width * (cell.kind in ACCUMULATORS))


def kernel_area(kernel: KernelOp, device: Device) -> Resources:
    """A pipelined kernel, with its counters and its handshake."""
    circuit = _circuit(kernel)
    control = Resources(lut=2 * circuit.latency, ff=circuit.latency + circuit.registers())
    return sum((_cell_area(cell, device) for cell in circuit.cells), control)


def kernel_period(kernel: KernelOp, device: Device) -> float:
    """The shortest clock period of a pipelined kernel, in nanoseconds."""
    circuit = _circuit(kernel)
    graph = Graph(circuit, device, input_arrival(kernel, device))
    stages = [circuit.stage(index) for index in range(len(circuit.cells))]
    return graph.period(stages, circuit.latency) + device.delays.register
