"""Read Verilog and memory images into a flat netlist. slang elaborates, and what is not known here is declined."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from pyslang import DiagnosticEngine
from pyslang.ast import Compilation, ExpressionKind, StatementKind
from pyslang.syntax import SyntaxTree

from siloom.tools.prove.circuit.errors import Declined, Malformed
from siloom.tools.prove.circuit.expressions import Expressions, unread
from siloom.tools.prove.circuit.netlist import Memory, Netlist, Node, Op, Stream

_HIDDEN = re.compile(r"`\w+|translate_off|synthesis\s+off|read_comments_as_hdl", re.IGNORECASE)
"""What makes one tool see other Verilog than the next."""
_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|\\\S+|(//[^\n]*|/\*.*?\*/)', re.DOTALL)
_HEAD = re.compile(r"^// (out\d+): .* from (-?)\d+ to \S+, ([1-9]\d{0,8}) to a beat$|^module (\w+)", re.MULTILINE)
_LARGEST_TABLE_ADDRESS = 20

type _Writes = dict[str, tuple[Node, ...]]
"""For each register or memory: an enable, the address if it is a memory, and a value."""


class Design:
    """`pins` has the nodes of the top module's outputs. `inputs` drive its inputs, and `clock` is among them."""

    def __init__(
        self,
        net: Netlist,
        sources: Sequence[str],
        images: Mapping[str, bytes],
        top: str,
        inputs: Mapping[str, Node],
        clock: Node,
    ) -> None:
        self.net, self.images, self.clock, self.lanes = net, images, clock, dict(_lanes(sources))
        self.pending: list[Callable[[], None]] = []
        compilation = compiled(sources, top)
        (instance,) = compilation.getRoot().topInstances
        ports = _ports(instance)
        wanted = {port.name: port.type.bitWidth for port in ports if port.direction.name == "In"}
        if wanted != {name: node.width for name, node in inputs.items()}:
            raise Declined("the top module's inputs are not those of the manifest")
        module = _Module(self, instance, {name: partial(inputs.__getitem__, name) for name in inputs})
        for finish in self.pending:
            finish()
        self.pins = {port.name: module.named(port.internalSymbol) for port in ports if port.name not in inputs}


def compiled(sources: Sequence[str], top: str) -> Compilation:
    compilation = Compilation()
    for text in sources:
        code = _COMMENT.sub(lambda found: found[0].replace("`", "") if found[1] else found[0], text)
        if hidden := _HIDDEN.search(code):
            raise Declined(f"the proof does not read Verilog with the directive {hidden[0]}")
        compilation.addSyntaxTree(SyntaxTree.fromText(text))
    if errors := [each for each in compilation.getAllDiagnostics() if each.isError()]:
        report = DiagnosticEngine.reportAll(compilation.sourceManager, errors[:1])
        raise Malformed(f"the Verilog does not compile: {report.strip().splitlines()[0]}")
    if [each.name for each in compilation.getRoot().topInstances] != [top]:
        raise Malformed(f"{top} is not the Verilog's one top module")
    return compilation


def _lanes(sources: Sequence[str]) -> Iterator[tuple[tuple[str, str], tuple[int, bool]]]:
    """What the comment above each module says of its outputs: their lanes, and whether they are signed."""
    seen: dict[str, tuple[int, bool]] = {}
    for text in sources:
        for port, sign, lanes, module in _HEAD.findall(text):
            if module:
                yield from (((module, name), said) for name, said in seen.items())
                seen = {}
            else:
                seen[port] = int(lanes), bool(sign)


def _ports(instance: Any) -> list[Any]:
    ports = list(instance.body.portList)
    for port in ports:
        plain = port.kind.name == "Port" and port.direction.name in ("In", "Out") and port.initializer is None
        if not plain or port.internalSymbol is None or port.internalSymbol.name != port.name or port.internalExpr:
            raise unread(port)
    return ports


def _statements(statement: Any) -> Iterator[Any]:
    if statement.kind == StatementKind.Block and statement.blockKind.name == "Sequential":
        yield from _statements(statement.body)
    elif statement.kind == StatementKind.List:
        for each in statement.list:
            yield from _statements(each)
    else:
        yield statement


def _assignment(statement: Any, blocking: bool) -> Any:
    if statement.kind == StatementKind.ExpressionStatement and statement.expr.kind == ExpressionKind.Assignment:
        found = statement.expr
        if found.isNonBlocking != blocking and not found.isCompound and found.timingControl is None:
            return found
    raise unread(statement)


class _Module(Expressions):
    """One instance. A wire is read when it is first needed, and a clocked block once every name has its driver."""

    def __init__(self, design: Design, instance: Any, inputs: Mapping[str, Callable[[], Node]]) -> None:
        super().__init__(design.net)
        self._design, self._body = design, instance.body
        self._drivers: dict[str, Callable[[], Node]] = dict(inputs)
        self._nodes: dict[str, Node | None] = {}
        self._memories: dict[str, Memory] = {}
        self._written: set[str] = set()
        self._declared: dict[str, Any] = {}
        members = list(instance.body)
        for member in members:
            if member.kind.name in ("Net", "Variable"):
                self._declare(member)
        for member in members:
            match member.kind.name:
                case "ContinuousAssign" if member.delay is None and member.driveStrength == (None, None):
                    self._drive(member.assignment.left, partial(self.value, member.assignment.right))
                case "ProceduralBlock":
                    self._block(member)
                case "Instance" if member.isModule:
                    self._instance(member)
                case "Net" | "Variable" | "Port":
                    pass
                case _:
                    raise unread(member)

    def _declare(self, symbol: Any) -> None:
        kind, is_net = symbol.type, symbol.kind.name == "Net"
        word = kind.arrayElementType if kind.isUnpackedArray else kind
        plain = (symbol.delay is None and symbol.netType.name == "wire") if is_net else symbol.initializer is None
        if not (plain and word.isIntegral and word.isFourState):
            raise unread(symbol)
        self._declared[symbol.name] = symbol
        if kind.isUnpackedArray:
            if is_net or not kind.hasFixedRange or kind.fixedRange.left != 0 or kind.fixedRange.right < 0:
                raise unread(symbol)
            self._memories[symbol.name] = Memory(kind.fixedRange.right + 1)
        elif symbol.initializer is not None:
            self._claim(symbol.name, partial(self.value, symbol.initializer))

    def _own(self, symbol: Any) -> str:
        if self._declared.get(name := symbol.name) is not symbol:
            raise unread(symbol)
        return str(name)

    def _claim(self, name: str, driver: Callable[[], Node]) -> None:
        if name in self._drivers:
            raise Declined(f"{name} in {self._body.name} has two drivers")
        self._drivers[name] = driver

    def _drive(self, target: Any, driver: Callable[[], Node]) -> None:
        if target.kind != ExpressionKind.NamedValue or not target.type.isIntegral:
            raise unread(target)
        self._claim(self._own(target.symbol), driver)

    def named(self, symbol: Any) -> Node:
        name = self._own(symbol)
        if name not in self._nodes:
            if name not in self._drivers:
                raise Declined(f"{name} in {self._body.name} has no driver")
            self._nodes[name] = None
            self._nodes[name] = self._drivers[name]()
        if (node := self._nodes[name]) is None:
            raise Declined(f"{name} in {self._body.name} lies on a combinational loop")
        if node.width != symbol.type.bitWidth:
            raise Declined(f"{name} in {self._body.name} has a driver of another width")
        return node

    def word_of(self, memory: Any, address: Node) -> Node:
        name, width = self._own(memory), memory.type.arrayElementType.bitWidth
        if name in self._written:
            return self.net.node(Op.READ, width, address, detail=self._memories[name])
        return self.net.node(Op.TABLE, width, address, detail=self._memories[name].contents)

    def _instance(self, instance: Any) -> None:
        inputs, outputs = {}, {}
        for port in _ports(instance):
            if (expression := instance.getPortConnection(port).expression) is None:
                continue
            if port.direction.name == "In":
                inputs[port.name] = partial(self.value, expression)
            elif expression.kind == ExpressionKind.Assignment and expression.right.kind == ExpressionKind.EmptyArgument:
                outputs[port.name] = expression.left
            else:
                raise unread(expression)
        inner = _Module(self._design, instance, inputs)
        for name, target in outputs.items():
            self._drive(target, partial(inner._output, instance.name, name))

    def _output(self, instance: str, name: str) -> Node:
        node, port = self.named(self._declared[name]), name.removesuffix("_tdata")
        lanes, signed = self._design.lanes.get((self._body.name, port), (0, False))
        if port == name or not lanes or node.width % lanes:
            return node
        stream = Stream(instance, lanes, node.width // lanes, signed)

        def handshake() -> None:
            stream.offered, ready = (
                self.net.any(self.named(self._declared[pin])) if pin in self._drivers else self.net.constant(1)
                for pin in (f"{port}_tvalid", f"{port}_tready")
            )
            stream.moves = self.net.both(stream.offered, ready) if f"{port}_tvalid" in self._drivers else None

        self._design.pending.append(handshake)
        return Node(Op.STREAM, node.width, (node,), stream)

    def _block(self, block: Any) -> None:
        kind, body = block.procedureKind.name, block.body
        if kind == "Initial":
            for statement in _statements(body):
                self._image(statement)
        elif kind == "AlwaysComb":
            for statement in _statements(body):
                self._table(statement)
        elif kind in ("Always", "AlwaysFF") and body.kind == StatementKind.Timed:
            edge = body.timing
            if edge.kind.name != "SignalEvent" or edge.edge.name != "PosEdge" or edge.iffCondition is not None:
                raise unread(edge)
            for name in dict.fromkeys(self._targets(body.stmt)):
                if name in self._written:
                    raise Declined(f"{name} in {self._body.name} has two drivers")
                self._written.add(name)
                if name not in self._memories:
                    self._claim(name, partial(Node, Op.REGISTER, self._declared[name].type.bitWidth))
            self._design.pending.append(partial(self._clocked, body))
        else:
            raise unread(block)

    def _image(self, statement: Any) -> None:
        call = statement.expr if statement.kind == StatementKind.ExpressionStatement else statement
        if call.kind != ExpressionKind.Call or call.subroutineName != "$readmemh" or len(call.arguments) != 2:
            raise unread(statement)
        path, target = call.arguments
        target = target.left if target.kind == ExpressionKind.Assignment else target
        if path.kind != ExpressionKind.StringLiteral or target.kind != ExpressionKind.NamedValue:
            raise unread(statement)
        if (image := self._design.images.get(path.value)) is None:
            raise Declined(f"the build has no memory image {path.value!r}")
        memory, words = self._memories[self._own(target.symbol)], re.sub(rb"//[^\n]*", b"", image).split()
        if not all(re.fullmatch(rb"[0-9a-fA-F]+", word) for word in words):
            raise Declined(f"{path.value} holds something other than hexadecimal words")
        contents = tuple(int(word, 16) for word in words)
        if memory.contents or len(words) != memory.words or max(contents) >> target.type.arrayElementType.bitWidth:
            raise Declined(f"{path.value} is not exactly the contents of its memory")
        memory.contents = contents

    def _table(self, case: Any) -> None:
        """A case statement that gives one variable a constant in every arm."""
        if case.kind != StatementKind.Case or case.condition.name != "Normal" or case.check.name != "None_":
            raise unread(case)
        if case.defaultCase is None or case.expr.type.bitWidth > _LARGEST_TABLE_ADDRESS:
            raise unread(case)
        target = _assignment(case.defaultCase, blocking=True).left

        def constant(expression: Any) -> int:
            if (node := self.value(expression)).op is not Op.CONSTANT:
                raise unread(expression)
            return int(node.detail)

        def entry(statement: Any) -> int:
            found = _assignment(statement, blocking=True)
            if found.left.kind != ExpressionKind.NamedValue or found.left.symbol is not target.symbol:
                raise unread(statement)
            return constant(found.right)

        def table() -> Node:
            address = self.value(case.expr)
            entries = [entry(case.defaultCase)] * (1 << address.width)
            for item in list(case.items)[::-1]:
                for label in item.expressions:
                    entries[constant(label)] = entry(item.stmt)
            return self.net.node(Op.TABLE, target.type.bitWidth, address, detail=tuple(entries))

        self._drive(target, table)

    def _target(self, assignment: Any) -> str:
        left = assignment.left
        whole = left.value if left.kind == ExpressionKind.ElementSelect else left
        if whole.kind != ExpressionKind.NamedValue or (whole is not left) != (
            self._own(whole.symbol) in self._memories
        ):
            raise unread(assignment)
        return self._own(whole.symbol)

    def _targets(self, body: Any) -> Iterator[str]:
        for statement in _statements(body):
            if statement.kind != StatementKind.Conditional:
                yield self._target(_assignment(statement, blocking=False))
                continue
            for branch in (statement.ifTrue, statement.ifFalse):
                yield from self._targets(branch) if branch is not None else ()

    def _clocked(self, timed: Any) -> None:
        if self.value(timed.timing.expr) is not self._design.clock:
            raise Declined(f"{self._body.name} has a clock other than aclk")
        for name, write in self._writes(timed.stmt).items():
            if name in self._memories:
                self._memories[name].port = write
            else:
                self.named(self._declared[name]).args = write

    def _writes(self, body: Any) -> _Writes:
        net, writes = self.net, dict[str, tuple[Node, ...]]()
        for statement in _statements(body) if body is not None else ():
            if statement.kind == StatementKind.Conditional:
                later = self._branches(statement)
            else:
                found = _assignment(statement, blocking=False)
                name = self._target(found)
                address = [self.index(found.left.selector)] if name in self._memories else []
                later = {name: (net.constant(1), *address, self.value(found.right))}
            if twice := later.keys() & writes.keys():
                raise Declined(f"{min(twice)} in {self._body.name} is assigned twice in one block")
            writes |= later
        return writes

    def _branches(self, statement: Any) -> _Writes:
        if statement.check.name != "None_":
            raise unread(statement)
        net, select, found = self.net, self.condition(statement), {}
        then, otherwise = self._writes(statement.ifTrue), self._writes(statement.ifFalse)
        for name, (_, *written) in (then | otherwise).items():
            sides = (side.get(name, (net.constant(0), *written)) for side in (then, otherwise))
            pairs = list(zip(*sides, strict=True))
            if any(a.width != b.width for a, b in pairs):
                raise unread(statement)
            found[name] = tuple([net.mux(select, a, b) for a, b in pairs])
        return found
