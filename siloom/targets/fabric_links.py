"""The streams between a design's layers, for the manifest and the report's graph."""

from collections.abc import Iterator

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from siloom.dialects.flow import FifoOp, FlowOp, ForkOp, RepackOp, stream_of
from siloom.lowering.flow_to_hw.units import aliases, list_units
from siloom.targets import Entry

_PLUMBING = (FifoOp, ForkOp, RepackOp)


def links(function: FuncOp, nodes: set[str]) -> list[Entry]:
    """One entry for each stream from a port or one of `nodes` to another, through any units that belong to neither.

    Lanes and bits are those at the receiver, and `fifo` is the beats of buffering on the way.
    """
    units, same_as = list_units(function), aliases(function)
    producers = {value: unit for unit in units for value in unit.outputs}
    ports: dict[SSAValue, str] = {argument: f"s_axis_{argument.index}" for argument in function.args}

    def node_of(op: Operation) -> str | None:
        named = isinstance(op, FlowOp) and not isinstance(op, _PLUMBING) and op.node_name in nodes
        return op.node_name if named and isinstance(op, FlowOp) else None

    def origins(value: SSAValue) -> Iterator[tuple[Entry, int]]:
        pending, seen = [(value, 0)], set()
        while pending:
            value, depth = pending.pop()
            if value in seen:
                continue
            seen.add(value)
            if value in same_as:
                pending.append((same_as[value], depth))
            elif value in ports:
                yield {"port": ports[value]}, depth
            elif (node := node_of((unit := producers[value]).op)) is not None:
                yield {"node": node}, depth
            else:
                held = unit.op.depth.value.data if isinstance(unit.op, FifoOp) else 0
                pending += [(each, depth + held) for each in unit.inputs]

    ends = [
        ({"node": node}, value) for unit in units if (node := node_of(unit.op)) is not None for value in unit.inputs
    ]
    returned = function.get_return_op()
    ends += [({"port": f"m_axis_{index}"}, value) for index, value in enumerate(returned.operands if returned else ())]
    return [
        {"from": start, "to": end, "lanes": stream_of(value).lanes, "bits": stream_of(value).bits, "fifo": depth}
        for end, value in ends
        for start, depth in origins(value)
        if start != end
    ]
