"""A cycle-by-cycle interpreter for finished designs. It needs no tool, and suits small circuits."""

import operator
import random
from collections.abc import Callable
from functools import reduce
from graphlib import TopologicalSorter
from itertools import count

from xdsl.dialects import comb, hw
from xdsl.dialects.builtin import IntegerType, ModuleOp
from xdsl.ir import Operation, SSAValue

from siloom.dialects.bits import as_signed, width_of
from siloom.dialects.rtl.builder import RESET
from siloom.dialects.rtl.legality import check_legal, top_of
from siloom.dialects.rtl.logic import LogicOp
from siloom.dialects.rtl.ops import MulOp, RamOp, Register, RomOp, input_ports, output_ports, words_of

type Function = Callable[..., int]

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "comb.add": operator.add,
    "comb.sub": operator.sub,
    "comb.mul": operator.mul,
    "comb.and": operator.and_,
    "comb.or": operator.or_,
    "comb.xor": operator.xor,
    "comb.shru": operator.rshift,
}


class Simulator:
    """Runs the last module of a design, with one clock. Registers and RAMs start at random values."""

    def __init__(self, module: ModuleOp, seed: int = 0) -> None:
        check_legal(module)
        self._modules = {op.sym_name.data: op for op in module.ops if isinstance(op, hw.HWModuleOp)}
        self._random, self._fresh = random.Random(seed), count()
        self._logic: dict[int, tuple[Function, list[int], int]] = {}
        self._registers: list[tuple[int, int, int | None, int | None, int | None]] = []
        self._writes: list[tuple[dict[int, int], int, int, int]] = []
        self._values: dict[int, int] = {}
        top = top_of(module)
        self._inputs = {
            name: (next(self._fresh), (1 << width_of(argument)) - 1 if isinstance(argument.type, IntegerType) else 1)
            for (name, _), argument in zip(input_ports(top), top.body.block.args, strict=True)
        }
        self._values.update({net: 0 for net, _ in self._inputs.values()})
        results = self._flatten(top, [net for net, _ in self._inputs.values()])
        self._outputs = {name: net for (name, _), net in zip(output_ports(top), results, strict=True)}
        order = TopologicalSorter({net: sources for net, (_, sources, _) in self._logic.items()}).static_order()
        self._schedule = [(net, *self._logic[net]) for net in order if net in self._logic]

    def reset(self) -> None:
        """Hold `aresetn` low for one cycle, and wait the one more that it takes to reach the registers."""
        self.step(**{RESET: 0})
        self.step(**{RESET: 1})

    def settle(self, **inputs: int) -> dict[str, int]:
        """Set some inputs, while the rest keep their values, and return the outputs as unsigned words."""
        values = self._values
        for name, value in inputs.items():
            net, mask = self._inputs[name]
            values[net] = int(value) & mask
        for net, function, sources, mask in self._schedule:
            values[net] = function(*[values[source] for source in sources]) & mask
        return {name: values[net] for name, net in self._outputs.items()}

    def step(self, **inputs: int) -> dict[str, int]:
        """As `settle`, and then give one rising edge. The outputs are those just before the edge."""
        outputs, values, updates = self.settle(**inputs), self._values, {}
        for net, data, enable, reset, init in self._registers:
            if reset is not None and init is not None and values[reset]:
                updates[net] = values[init]
            elif enable is None or values[enable]:
                updates[net] = values[data]
        for words, write, address, data in self._writes:
            if values[write]:
                words[values[address]] = values[data]
        values.update(updates)
        return outputs

    def _flatten(self, module: hw.HWModuleOp, inputs: list[int]) -> list[int]:
        """Add one instance of `module` on the given nets, and return the nets of its outputs."""
        block = module.body.block
        nets: dict[SSAValue, int] = dict(zip(block.args, inputs, strict=True))
        nets.update({result: next(self._fresh) for op in block.ops for result in op.results})
        sources: list[int] = []
        for op in block.ops:
            sources = [nets[operand] for operand in op.operands]
            if register := Register.of(op):
                net, controls = nets[op.results[0]], (register.enable, *(register.reset or (None, None)))
                self._values[net] = self._random.getrandbits(width_of(register.data))
                enable, reset, init = (None if value is None else nets[value] for value in controls)
                self._registers.append((net, sources[0], enable, reset, init))
            elif isinstance(op, RamOp):
                self._ram(op, nets)
            elif isinstance(op, hw.InstanceOp):
                outputs = self._flatten(self._modules[op.module_name.root_reference.data], sources)
                self._logic.update({nets[r]: (int, [net], -1) for r, net in zip(op.results, outputs, strict=True)})
            elif op.results:
                self._logic[nets[op.results[0]]] = (_function(op), sources, (1 << width_of(op.results[0])) - 1)
        return sources

    def _ram(self, op: RamOp, nets: dict[SSAValue, int]) -> None:
        words = {} if op.contents is None else dict(enumerate(words_of(op.contents)))
        unwritten = self._random.getrandbits(width_of(op.data))
        self._writes.append((words, nets[op.write], nets[op.write_address], nets[op.data]))
        for address, word in zip(op.addresses, op.words, strict=True):
            self._logic[nets[word]] = (lambda index: words.get(index, unwritten), [nets[address]], -1)


def _function(op: Operation) -> Function:
    """What a combinational op computes from unsigned words, before wrapping."""
    widths = [width_of(operand) for operand in op.operands]
    match op:
        case hw.ConstantOp():
            value = op.value.value.data
            return lambda: value
        case comb.ExtractOp():
            low = op.low_bit.value.data
            return lambda word: word >> low
        case comb.ConcatOp():
            return lambda *parts: reduce(lambda high, p: high << p[1] | p[0], zip(parts, widths, strict=True), 0)
        case comb.ReplicateOp():
            copies = sum(1 << place for place in range(0, width_of(op.result), widths[0]))
            return lambda word: word * copies
        case comb.MuxOp():
            return lambda condition, then, otherwise: then if condition else otherwise
        case comb.ICmpOp():
            predicate = comb.ICMP_COMPARISON_OPERATIONS[op.predicate.value.data]
            holds, bias = getattr(operator, predicate[-2:]), predicate.startswith("s") << widths[0] - 1
            return lambda a, b: int(holds(a ^ bias, b ^ bias))
        case LogicOp():
            return op.value
        case MulOp():
            return lambda a, b: as_signed(a, widths[0]) * as_signed(b, widths[1])
        case RomOp():
            words = op.words()
            return lambda address: words[min(address, len(words) - 1)]
    combine = _ARITHMETIC.get(op.name)
    if combine is None:
        return int
    return combine if len(widths) == 2 else lambda *terms: reduce(combine, terms)
