"""A segment's qint function computes what the source model does in real arithmetic, for every input.

Both are evaluated on the same symbols, and compared at each quantiser that the design names and at each output. The
names only say where to look: the outputs' proof goes back to the inputs. Where a tensor cannot be shown equal, both
sides go on from the design's codes, so that each later layer is still judged.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache, partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from siloom.artifacts.manifest import Manifest
from siloom.artifacts.ports import Port
from siloom.dialects import qint
from siloom.support.arrays import Array
from siloom.targets.fabric.engines import FabricSegment
from siloom.tools.prove import source
from siloom.tools.prove.algebra import expressions as e
from siloom.tools.prove.algebra.spans import Undecided
from siloom.tools.prove.algebra.tensors import Tensors, each, terms
from siloom.tools.prove.difference import Coding, Differences
from siloom.tools.prove.inputs import FloatInput, off_the_edges
from siloom.tools.prove.integers.symbols import Symbols
from siloom.tools.prove.obligation import Obligation, Status
from siloom.tools.prove.ranges import Ranges
from siloom.tools.prove.search import codes_of
from siloom.verify.allowances import is_copy_of
from siloom.verify.runtimes import Operator
from siloom.verify.source import Graph


class _Point(NamedTuple):
    """A tensor at which the two sides are compared. With `rounding`, the source's values are first made codes so."""

    value: SSAValue
    coding: qint.Codes | Port
    dtype: str
    rounding: str | None = None


class Equivalence:
    def __init__(self, segment: FabricSegment, function: FuncOp, ranges: Ranges, manifest: Manifest) -> None:
        self._segment, self._function, self._top = segment, function, segment.entry["top"]
        self._tensors, self._tight = Tensors(), ranges.are_tight
        self._design, self._differences = Symbols(self._tensors, ranges.__getitem__), Differences(self._tensors.atoms)
        self._typed = {
            each["tensor"] for side in ("inputs", "outputs") for each in manifest["model"][side] if "type" in each
        }
        self._approximations = {each["node"]: each["name"] for each in manifest.get("approximations", ())}
        self._values = dict[str, source.Value | Undecided]()
        self._inputs, self._floats = dict[str, Array](), dict[int, tuple[FloatInput, Coding]]()
        self._compared, self._stops = set[SSAValue](), set[int]()
        self._given: str | None = None

    def obligations(self, graph: Graph) -> list[Obligation]:
        self._values |= {name: source.Value.of(array) for name, array in graph.constants.items()}
        floats = self._take_inputs()
        ends, labels, found = self._ends(), self._labels(), list[Obligation]()
        for op in _leading_to(graph.operators, set(ends), set(self._values)):
            self._evaluate(op)
            for name in op.node.output:
                if points := ends.pop(name, None) or (labels.get(name) if source.is_quantiser(op) else None):
                    found += [self._compare(name, point, f"{op.name} gives") for point in points]
            for name in op.reads:
                if graph.last_reader.get(name) is op and name not in ends:
                    self._values.pop(name, None)
        found += [self._compare(name, point, "the output is") for name, points in ends.items() for point in points]
        found = [each.obligation for each in floats] + found
        name = f"{self._top}: as a whole, its qint model equals the source model"
        if lacking := sum(each.status != Status.PROVED for each in found):
            return [*found, Obligation(name, Status.NOT_ATTEMPTED, f"it rests on {lacking} above that are not proved")]
        return [*found, Obligation(name, Status.PROVED, "every output has the same normal form in the inputs")]

    def _take_inputs(self) -> list[FloatInput]:
        ports = [(port.tensor.name, port) for port in self._segment.inputs]
        ports += [(port.tensor.name, port) for port in self._segment.states]
        floats = []
        for argument, (name, port) in zip(self._function.args, ports, strict=True):
            codings = _codings(port, port.tensor.shape, port.tensor.dtype.name)
            unrounded = port.tensor.dtype.kind not in "iub" and name not in self._typed and port in self._segment.inputs
            try:
                codes = self._design.free(argument, None if port in self._segment.inputs else "it is a state")
                codings = each(partial(off_the_edges, rounding=port.rounding), codings) if unrounded else codings
            except Undecided as reason:
                self._values[name] = reason
                continue
            self._inputs[name] = codes = codes.reshape(port.tensor.shape)
            self._values[name] = source.Value(self._decoded(codes, codings), port.tensor.dtype, unrounded)
            if port in self._segment.inputs and name not in self._typed and not (unrounded or _is_itself(port)):
                self._values[name] = Undecided(f"the port of {name} does not carry every value of its type")
            if unrounded:
                floats.append(FloatInput(port, self._top))
                pairs = zip(codes.flat, codings.flat, strict=True)
                self._floats |= {atom: (floats[-1], coding) for code, coding in pairs for atom in code.atoms}
        return floats

    def _ends(self) -> dict[str, list[_Point]]:
        end, segment, points = self._function.get_return_op(), self._segment, dict[str, list[_Point]]()
        assert end
        for value, port in zip(end.operands, (*segment.outputs, *segment.states), strict=True):
            name, rounding = port.tensor.name, "half_ceil" if port.tensor.name in self._typed else None
            if port in segment.states:
                name, rounding = port.name, port.rounding
            points.setdefault(name, []).append(_Point(value, port, port.tensor.dtype.name, rounding))
        return points

    def _labels(self) -> dict[str, list[_Point]]:
        ops = (op for op in self._function.body.ops if isinstance(op, qint.QintOp))
        return {op.codes.data.tensor: [_Point(op.result, op.codes.data, op.codes.data.dtype)] for op in ops if op.codes}

    def _evaluate(self, op: Operator) -> None:
        results: Sequence[source.Value | Undecided] = ()
        try:
            operands = [self._operand(name) if name else None for name in op.reads]
        except Undecided as earlier:
            reason = earlier
        else:
            reason = Undecided(f"{op.name}: a further result of {op.op_type} is not handled")
            try:
                results = source.evaluate(op, operands, self._tensors, self._check_rounded)
            except (Undecided, ValueError) as error:  # NumPy's, if a traced batch does not fit one sample.
                reason = Undecided(self._approximation([op.name]) or f"{op.name}: {error}")
        self._values |= {name: results[i] if i < len(results) else reason for i, name in enumerate(op.node.output)}

    def _operand(self, name: str) -> source.Value:
        value = self._values.get(name) or Undecided(f"the tensor {name} is not among those that this segment has")
        if isinstance(value, Undecided):
            raise value
        return value

    def _check_rounded(self, value: source.Value) -> None:
        for term in terms(value.array).flat if value.unrounded else ():
            if len(term.atoms) == 1 and (known := self._floats.get(term.atoms[0])):
                known[0].check(term.expr, known[1])

    def _approximation(self, nodes: Sequence[str]) -> str | None:
        for node, kind in self._approximations.items():
            if any(is_copy_of(name, node) for name in nodes):
                return f"{node} is an approximation ({kind}), whose error `siloom verify` measures"
        return None

    def _nodes_behind(self, value: SSAValue) -> list[str]:
        """Those of the operations since the last tensors that were compared."""
        pending, seen = [value], set[Operation]()
        while pending:
            if isinstance(op := pending.pop().owner, Operation) and op not in seen:
                seen.add(op)
                pending += (x for x in op.operands if x not in self._compared)
        return [op.node_name or "" for outer in seen for op in outer.walk() if isinstance(op, qint.QintOp)]

    def _compare(self, name: str, point: _Point, subject: str) -> Obligation:
        title = f"{self._top}: {subject} the source model's {name}"
        shape = point.coding.tensor.shape if isinstance(point.coding, Port) else point.coding.shape
        codings, given = _codings(point.coding, shape, point.dtype), self._given
        try:
            status, reason, witness = self._judge(name, point, codings)
        except Undecided as error:
            status, reason, witness = Status.NOT_ATTEMPTED, str(error), None
        self._compared.add(point.value)
        if status == Status.PROVED:
            return Obligation(title, status, reason + (f", given the design's {given}" if given else ""))
        self._given = name
        try:
            codes = self._design[point.value] if status == Status.REFUTED else self._design.free(point.value, reason)
            self._stops.update(atom for code in codes.flat for atom in (code.settled or code).atoms)
            self._values[name] = source.Value(self._decoded(codes.reshape(shape), codings), np.dtype(point.dtype))
        except Undecided as error:
            self._values[name] = error
        return Obligation(title, status, reason, witness)

    def _judge(self, name: str, point: _Point, codings: Array) -> tuple[Status, str, Mapping[str, Array] | None]:
        if approximated := self._approximation(self._nodes_behind(point.value)):
            raise Undecided(approximated)
        value = self._operand(name)
        if value.array.size != prod(qint.shape_of(point.value)):
            raise Undecided("the source model's tensor has another shape, as where it was traced with a batch")
        wanted = terms(value.array).reshape(codings.shape).copy()
        if isinstance(point.coding, Port):
            if point.rounding:
                wanted = self._decoded(self._encoded(wanted, point.coding, point.rounding, codings), codings)
            self._check_rounded(value.holding(wanted))
        codes = self._design[point.value].reshape(codings.shape)
        unequal = self._differences.unequal(wanted, codes, codings)
        stops = set(self._stops)
        self._stops.update(atom for code in codes.flat if code.settled for atom in code.settled.atoms)
        if not unequal:
            if not point.rounding:
                self._values[name] = value.holding(wanted.reshape(value.array.shape))
            return Status.PROVED, f"all {codes.size:,} elements, for every input", None
        if found := self._differences.counterexample(unequal, ()):
            where, witness = "for the input that is given", self._witness(found.values)
        elif self._tight and stops and (found := self._differences.counterexample(unequal, stops)):
            where, witness = "for some codes of the layer's own inputs, to which no input was found that leads", None
        else:
            raise Undecided(
                f"element {list(unequal[0].place)} has other forms on the two sides, and no input tells them apart"
            )
        values = f"is {found.design:.10g} in the design and {found.source:.10g} in the source model"
        return Status.REFUTED, f"element {list(found.pair.place)} {values}, {where}", witness

    def _decoded(self, codes: Array, codings: Array) -> Array:
        return self._tensors.pointwise(lambda code, coding: coding.decoded(code), codes, settings=codings)

    def _encoded(self, values: Array, port: Port, rounding: str, codings: Array) -> Array:
        def code(x: e.Expr, coding: Coding) -> e.Expr:
            steps = (x - Fraction(coding.offset)) / Fraction(coding.scale)
            return e.clip(e.rounded(steps, rounding) + coding.zero_point, port.min, port.max)

        return self._tensors.pointwise(code, values, settings=codings)

    def _witness(self, values: Mapping[int, int]) -> dict[str, Array]:
        names = (port.tensor.name for port in self._segment.inputs)
        return {name: codes_of(self._tensors.atoms, self._inputs[name], values) for name in names}


def _is_itself(port: Port) -> bool:
    dtype = port.tensor.dtype
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return port.codes_are_values and port.min <= low and high <= port.max


def _codings(coding: qint.Codes | Port, shape: Sequence[int], dtype: str) -> Array:
    exact = "int" in dtype or dtype == "bool"

    @cache
    def one(scale: Any, offset: Any, zero_point: Any) -> Coding:
        return Coding(float(scale), float(offset), int(zero_point), exact)

    return np.broadcast_to(each(one, *map(np.asarray, (coding.scale, coding.offset, coding.zero_point))), shape)


def _leading_to(operators: Sequence[Operator], wanted: set[str], known: set[str]) -> list[Operator]:
    kept = []
    for op in reversed(operators):
        if (wanted - known).intersection(op.node.output):
            kept.append(op)
            wanted.update(op.reads)
    return kept[::-1]
